// The Tensor handle, and tensors made from the caller's memory.
#include <algorithm>
#include <cstring>

#include "base/check.hpp"
#include "graph/lowering.hpp"
#include "graph/state.hpp"

namespace pixweld {
namespace {

Tensor number_tensor(DType dtype, ir::Scalar value) {
  return graph::make_tensor({.dtype = dtype, .plain = true}, {.number = value});
}

std::size_t checked_size(const ArrayView& array, const char* caller) {
  if (array.shape.size() > ir::kMaxRank) {
    refuse("{}: a tensor has at most {} axes, got {}", caller, ir::kMaxRank, array.shape.size());
  }
  if (!array.strides.empty() && array.strides.size() != array.shape.size()) {
    refuse("{}: got {} strides for shape {}", caller, array.strides.size(),
           shape_text(array.shape));
  }
  const std::size_t size = byte_count(array.shape, array.dtype);
  if (size != 0 && array.data == nullptr) refuse("{}: the array's data is null", caller);
  return size;
}

void gather(const ArrayView& array, const graph::PackedRun& run, std::size_t axis,
            const std::byte* from, std::byte*& to) {
  if (axis == run.outer_axes) {
    to = std::copy_n(from, run.bytes, to);
    return;
  }
  const std::int64_t count = array.shape[axis];
  const std::int64_t stride = array.strides[axis];
  if (axis + 1 == run.outer_axes && run.bytes == 1) {
    for (std::int64_t i = 0; i < count; ++i) *to++ = from[i * stride];
    return;
  }
  for (std::int64_t i = 0; i < count; ++i) gather(array, run, axis + 1, from + i * stride, to);
}

}  // namespace

namespace detail {

TensorState::TensorState(graph::TensorType tensor_type, graph::Source source)
    : type(std::move(tensor_type)), source_(std::move(source)) {}

graph::Source TensorState::source() const {
  const std::lock_guard lock(mutex_);
  return source_;
}

void TensorState::resolve(std::shared_ptr<const Storage> storage) {
  std::shared_ptr<const graph::Call> call;  // Released after the lock.
  const std::lock_guard lock(mutex_);
  if (source_.call == nullptr) return;
  call = std::move(source_.call);
  source_ = {.storage = std::move(storage)};
}

TensorState& Access::state(const Tensor& tensor) {
  if (!tensor.has_value())
    refuse("the tensor has no value: it is default-constructed or moved from");
  return *tensor.state_;
}

Tensor Access::tensor(std::shared_ptr<TensorState> state) {
  Tensor result;
  result.state_ = std::move(state);
  return result;
}

Tensor asarray_checked(const ArrayView& array, std::size_t count) {
  if (static_cast<std::size_t>(element_count(array.shape)) != count) {
    refuse("asarray: shape {} takes {} values, got {}", shape_text(array.shape),
           element_count(array.shape), count);
  }
  return asarray(array);
}

}  // namespace detail

Tensor graph::make_tensor(TensorType type, Source source) {
  return detail::Access::tensor(
      std::make_shared<detail::TensorState>(std::move(type), std::move(source)));
}

Tensor graph::stored_tensor(DType dtype, Shape shape, std::shared_ptr<const Storage> storage) {
  expect(storage->size() >= byte_count(shape, dtype), "a tensor's storage holds its elements");
  return make_tensor({.dtype = dtype, .shape = std::move(shape)}, {.storage = std::move(storage)});
}

graph::PackedRun graph::packed_run(const ArrayView& array) {
  PackedRun run{array.shape.size(), static_cast<std::int64_t>(dtype_size(array.dtype))};
  for (; run.outer_axes > 0; --run.outer_axes) {
    const std::size_t axis = run.outer_axes - 1;
    if (!array.strides.empty() && array.shape[axis] != 1 && array.strides[axis] != run.bytes) break;
    run.bytes *= array.shape[axis];
  }
  return run;
}

Tensor::Tensor(std::initializer_list<double> numbers)
    : Tensor(asarray(std::vector<float>(numbers.begin(), numbers.end()),
                     {static_cast<std::int64_t>(numbers.size())})) {}

Tensor Tensor::real(double number) {
  return number_tensor(DType::kFloat32, ir::Scalar::of_real(DType::kFloat64, number));
}

Tensor Tensor::integer(std::int64_t number, bool is_bool) {
  const DType dtype = is_bool ? DType::kBool : DType::kInt64;
  return number_tensor(dtype, ir::Scalar::of_integer(dtype, number));
}

const Shape& Tensor::shape() const {
  const Shape& sizes = graph::type_of(*this).shape;
  if (std::ranges::find(sizes, -1) != sizes.end()) throw graph::NeedsFixedSizes();
  return sizes;
}

DType Tensor::dtype() const { return graph::type_of(*this).dtype; }
int Tensor::rank() const { return static_cast<int>(graph::type_of(*this).shape.size()); }
std::int64_t Tensor::size() const { return element_count(shape()); }

void Tensor::expect_dtype(DType wanted) const {
  if (dtype() != wanted) {
    refuse("values: the tensor holds {}, not {}; cast it first", dtype_name(dtype()),
           dtype_name(wanted));
  }
}

Tensor asarray(const ArrayView& array) {
  const auto data = HostData::allocate(checked_size(array, "asarray"));
  std::byte* to = data->data();
  if (data->size() != 0)
    gather(array, graph::packed_run(array), 0, static_cast<const std::byte*>(array.data), to);
  return graph::stored_tensor(array.dtype, array.shape, data);
}

Tensor borrow(const ArrayView& array, std::shared_ptr<const void> owner) {
  const std::size_t size = checked_size(array, "borrow");
  if (size == 0) return asarray(array);
  const bool aligned = reinterpret_cast<std::uintptr_t>(array.data) % dtype_size(array.dtype) == 0;
  if (graph::packed_run(array).outer_axes != 0 || !aligned) {
    refuse(
        "borrow: the array must be packed, row-major and aligned for its type; copy it with "
        "asarray");
  }
  // The storage is const from here on, so nothing writes through the pointer.
  return graph::stored_tensor(
      array.dtype, array.shape,
      std::make_shared<const HostData>(const_cast<void*>(array.data), size, std::move(owner)));
}

}  // namespace pixweld
