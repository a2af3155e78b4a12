// The twin of the Kernel in kernels/scatter.hpp.
#include "kernels/scatter.hpp"

#include <cstring>

#include "host/routines.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::host {
namespace {

class ScatterRoutine final : public Routine {
 public:
  explicit ScatterRoutine(ir::HostKernel kernel) : kernel_(std::move(kernel)) {}

  void run(std::span<std::byte* const> buffers,
           std::span<const ir::Scalar> parameters) const override {
    const auto size = [&](const char* name) {
      return static_cast<std::size_t>(ir::evaluate(kernel_.sizes.at(name), parameters).integer);
    };
    const auto operand = [&](std::size_t position) {
      return buffers[static_cast<std::size_t>(kernel_.operands[position].buffer)];
    };
    const std::size_t row_bytes = size("width") * dtype_size(kernel_.operands[0].dtype);
    std::byte* result = buffers[static_cast<std::size_t>(kernel_.store.buffer)];
    std::memcpy(result, operand(0), size("rows") * row_bytes);

    const std::span places(reinterpret_cast<const std::int32_t*>(operand(1)), size("count"));
    const auto merge = static_cast<kernels::Merge>(kernel_.attributes.at("merge"));
    const std::byte* update = operand(2);
    for (const std::int32_t place : places) {
      if (place >= 0)
        merge_row(merge, {result + static_cast<std::size_t>(place) * row_bytes, row_bytes}, update);
      update += row_bytes;
    }
  }

 private:
  void merge_row(kernels::Merge merge, std::span<std::byte> row, const std::byte* update) const {
    if (merge == kernels::Merge::kReplace) {
      std::memcpy(row.data(), update, row.size());
      return;
    }
    const DType dtype = kernel_.operands[0].dtype;
    for (std::size_t at = 0; at < row.size(); at += dtype_size(dtype)) {
      ir::apply(kernels::merging_op(merge), ir::Scalar::read(dtype, &row[at]),
                ir::Scalar::read(dtype, update + at))
          .write(&row[at]);
    }
  }

  ir::HostKernel kernel_;
};

}  // namespace

std::unique_ptr<Routine> prepare_scatter(const ir::HostKernel& kernel) {
  return std::make_unique<ScatterRoutine>(kernel);
}

}  // namespace pixweld::host
