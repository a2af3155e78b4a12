#include "ops/registry.hpp"

#include "ops/features/operators.hpp"
#include "ops/image/color/color.hpp"
#include "ops/image/filters/operators.hpp"
#include "ops/image/geometry/operators.hpp"
#include "ops/image/operators.hpp"
#include "ops/image/statistics/operators.hpp"
#include "ops/image/tone/tonemap.hpp"
#include "ops/nn/operators.hpp"
#include "ops/tensor/operators.hpp"

namespace pixweld::ops {

std::vector<const graph::Operator*> all_operators() {
  std::vector<const graph::Operator*> all = image_operators();
  for (const auto family :
       {arithmetic_operators, logic_operators, reduction_operators, ranking_operators,
        shape_operators, indexing_operators, creation_operators, activation_operators}) {
    for (const graph::Operator& op : family()) all.push_back(&op);
  }
  for (const auto family :
       {channel_operators, color_space_operators, yuv_input_operators, yuv_output_operators,
        yuv_planar_operators, bayer_operators, geometry_operators, statistics_operators,
        feature_operators, surf_operators}) {
    for (const graph::Operator* op : family()) all.push_back(op);
  }
  for (const auto family : kFilterFamilies) {
    for (const graph::Operator& op : family()) all.push_back(&op);
  }
  all.push_back(&matmul_operator());
  all.push_back(&tonemap_operator());
  return all;
}

}  // namespace pixweld::ops
