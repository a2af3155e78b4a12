#include "ops/features/operands.hpp"

#include "base/check.hpp"
#include "pixweld/color_ops.hpp"

namespace pixweld::ops {

Image gray_frame(const Tensor& tensor, std::initializer_list<DType> dtypes) {
  const Image image = checked_image(tensor, dtypes);
  if (image.is_batch())
    refuse("it takes one image at a time, got a batch of shape {}", shape_text(tensor.shape()));
  return tensor.rank() == 2 ? image : Image(gray(tensor));
}

Tensor float_pair(const ir::Expr& first, const ir::Expr& second) {
  return graph::map({2}, [&](const ir::Indices& at) {
    return ir::select(at[0] < 1, ir::cast(DType::kFloat32, first),
                      ir::cast(DType::kFloat32, second));
  });
}

}  // namespace pixweld::ops
