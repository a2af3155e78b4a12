// The registry entries of this folder.
#pragma once

#include <vector>

#include "graph/operator.hpp"

namespace pixweld::ops {

const graph::Operator& good_features_operator();
const graph::Operator& tracking_pyramid_operator();
const graph::Operator& track_points_operator();
const graph::Operator& hog_operator();
const graph::Operator& hog_detect_operator();
const graph::Operator& match_operator();
/// None in a build without SURF.
std::vector<const graph::Operator*> surf_operators();

inline std::vector<const graph::Operator*> feature_operators() {
  return {&good_features_operator(), &tracking_pyramid_operator(), &track_points_operator(),
          &hog_operator(),           &hog_detect_operator(),       &match_operator()};
}

}  // namespace pixweld::ops
