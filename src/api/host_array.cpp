#include "pixweld/host_array.hpp"

#include "api/compilation.hpp"
#include "api/evaluate.hpp"
#include "api/select_device.hpp"
#include "api/split_result.hpp"
#include "base/types.hpp"
#include "runtime/arrival.hpp"
#include "runtime/opencl_device.hpp"

namespace pixweld {

HostArray empty(const Shape& shape, DType dtype, const std::string& device) {
  const std::size_t size = byte_count(shape, dtype);
  const std::shared_ptr<HostData> memory = api::select_device(device).allocate_on_host(size);
  return {.data = {memory, memory->data()}, .shape = shape, .dtype = dtype};
}

std::shared_ptr<const std::byte> host_bytes(const Tensor& tensor) {
  const std::shared_ptr<const HostData> data =
      runtime::Arrival(api::storage_to_read(tensor)).wait();
  return {data, data->data()};
}

std::optional<HostArray> take_memory(Tensor& tensor) {
  const std::shared_ptr<const Storage> storage = api::storage_to_read(tensor);
  const bool is_alone = detail::Access::handle(tensor).use_count() == 1 && storage.use_count() == 2;
  if (!is_alone) return std::nullopt;
  std::shared_ptr<HostData> memory;
  if (const auto* data = dynamic_cast<const runtime::DeviceData*>(storage.get()))
    memory = data->map_alone();
  if (const auto* parts = dynamic_cast<const api::SplitResult*>(storage.get()))
    memory = parts->take_alone();
  if (memory == nullptr) return std::nullopt;
  HostArray array{
      .data = {memory, memory->data()}, .shape = tensor.shape(), .dtype = tensor.dtype()};
  tensor = Tensor();
  return array;
}

}  // namespace pixweld
