// The twin of the Kernel in kernels/scatter.hpp.
#include "kernels/scatter.hpp"

#include <cstring>

#include "host/raw_call.hpp"
#include "host/routines.hpp"

namespace pixweld::host {
namespace {

void merge_row(kernels::Merge merge, DType dtype, std::span<std::byte> row,
               const std::byte* update) {
  if (merge == kernels::Merge::kReplace) {
    std::memcpy(row.data(), update, row.size());
    return;
  }
  for (std::size_t at = 0; at < row.size(); at += dtype_size(dtype)) {
    ir::apply(kernels::merging_op(merge), ir::Scalar::read(dtype, &row[at]),
              ir::Scalar::read(dtype, update + at))
        .write(&row[at]);
  }
}

void merge_updates(const RawCall& call) {
  const auto size = [&](const char* name) { return static_cast<std::size_t>(call.size(name)); };
  const DType dtype = call.kernel.operands[0].dtype;
  const std::size_t row_bytes = size("width") * dtype_size(dtype);
  auto* result = call.result<std::byte>();
  std::memcpy(result, call.operand<std::byte>(0), size("rows") * row_bytes);

  const std::span places(call.operand<std::int32_t>(1), size("count"));
  const auto merge = static_cast<kernels::Merge>(call.attribute("merge"));
  const auto* update = call.operand<std::byte>(2);
  for (const std::int32_t place : places) {
    if (place >= 0) {
      merge_row(merge, dtype, {result + static_cast<std::size_t>(place) * row_bytes, row_bytes},
                update);
    }
    update += row_bytes;
  }
}

}  // namespace

std::unique_ptr<Routine> prepare_scatter(const ir::HostKernel& kernel) {
  return prepare_raw(kernel, merge_updates);
}

}  // namespace pixweld::host
