#include "pixweld/host_array.hpp"

#include "api/compilation.hpp"
#include "api/evaluate.hpp"
#include "api/select_device.hpp"
#include "api/split_result.hpp"
#include "base/types.hpp"
#include "pixweld/pipeline.hpp"
#include "runtime/arrival.hpp"
#include "runtime/opencl_device.hpp"

namespace pixweld {

HostArray empty(const Shape& shape, DType dtype, const std::string& device) {
  const std::size_t size = byte_count(shape, dtype);
  const std::shared_ptr<HostData> memory = api::select_device(device).allocate_on_host(size);
  return {.data = {memory, memory->data()}, .shape = shape, .dtype = dtype};
}

Tensor Pipeline::copy_of(const ArrayView& array) const {
  const std::size_t size = byte_count(array.shape, array.dtype);
  // asarray also has the refusals. A trace would keep the memory, as a constant.
  const bool is_valid = array.data != nullptr && array.shape.size() <= ir::kMaxRank &&
                        (array.strides.empty() || array.strides.size() == array.shape.size());
  if (!is_valid || size == 0 || size > runtime::kMaxStagedBytes ||
      graph::packed_run(array).outer_axes != 0 || api::TraceScope::active()) {
    return asarray(array);
  }
  runtime::Device& device = api::select_device(options().device);
  const std::shared_ptr<HostData> copy = device.allocate_on_host(size);
  const std::span source(static_cast<const std::byte*>(array.data), size);
  if (&device == &runtime::host_device()) {
    std::ranges::copy(source, copy->data());  // The threads may be wanted for an earlier frame.
  } else {
    runtime::copy_on_threads(source, copy->data());
  }
  return graph::stored_tensor(array.dtype, array.shape, copy);
}

std::shared_ptr<const std::byte> host_bytes(const Tensor& tensor) {
  const std::shared_ptr<const HostData> data =
      runtime::Arrival(api::storage_to_read(tensor)).wait();
  return {data, data->data()};
}

std::optional<HostArray> detail::take_memory(Tensor& tensor) {
  const std::shared_ptr<const Storage> storage = api::storage_to_read(tensor);
  const bool is_alone = Access::handle(tensor).use_count() == 1 && storage.use_count() == 2;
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
