#include "pixweld/host_array.hpp"

#include "api/select_device.hpp"
#include "base/types.hpp"

namespace pixweld {

HostArray empty(const Shape& shape, DType dtype, const std::string& device) {
  const std::size_t size = byte_count(shape, dtype);
  const std::shared_ptr<HostData> memory = api::select_device(device).allocate_on_host(size);
  return {.data = {memory, memory->data()}, .shape = shape, .dtype = dtype};
}

}  // namespace pixweld
