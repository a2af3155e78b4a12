// The C++ spellings of the filters. The Python tests compare the operators with OpenCV.
#include "pixweld/filter_ops.hpp"

#include <gtest/gtest.h>

#include "pixweld/errors.hpp"
#include "pixweld/registry.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld {
namespace {

using Named = std::vector<std::pair<std::string, Argument>>;

std::vector<double> values(const Tensor& tensor) {
  const Tensor wide = cast(tensor, DType::kFloat64);
  eval({wide}, {.device = "host"});
  return wide.values<double>();
}

class FilterOps : public testing::Test {
 protected:
  /// Options are handed on by position, so calling by name shows any that is out of place.
  void expect_same(const Tensor& result, const char* name, const Named& named) const {
    const Tensor expected = call(name, {image_}, named).at(0);
    EXPECT_EQ(result.dtype(), expected.dtype()) << name;
    EXPECT_EQ(values(result), values(expected)) << name;
  }

  const Tensor image_ = cast(reshape(pow(arange({.stop = 42}), 3) % 251, {6, 7}), DType::kUint8);
};

TEST_F(FilterOps, KernelsAreBracedLists) {
  const Tensor row = asarray(std::vector<std::uint8_t>{1, 2, 4}, {1, 3});
  EXPECT_EQ(values(filter2d(row, {.kernel = {{1, 0, -2}}, .dtype = DType::kInt16})),
            (std::vector<double>{-2, -7, -2}));
  EXPECT_EQ(values(separable_filter(row, {.kernel_x = {1, 1}, .kernel_y = {3}})),
            (std::vector<double>{9, 9, 18}));
  EXPECT_THROW(filter2d(row, {.kernel = {{1, 2}, {3}}}), InputError);
  EXPECT_THROW(filter2d(row, {}), InputError);
}

TEST_F(FilterOps, Smoothing) {
  expect_same(gaussian_blur(image_, {.size = 5, .sigma = 2, .border = Border::kWrap}),
              "gaussian_blur", {{"size", 5}, {"sigma", 2}, {"border", "wrap"}});
  expect_same(box_blur(image_, {.size = 5, .width = 2}), "box_blur", {{"size", 5}, {"width", 2}});
  expect_same(median_blur(image_, {.size = 5}), "median_blur", {{"size", 5}});
  expect_same(bilateral_filter(image_, {.size = 3, .sigma_color = 50, .sigma_space = 2}),
              "bilateral_filter", {{"size", 3}, {"sigma_color", 50}, {"sigma_space", 2}});
}

TEST_F(FilterOps, DerivativesAndCompositions) {
  expect_same(sobel(image_, {.dx = 2, .dy = 1, .size = 5, .dtype = DType::kInt16}), "sobel",
              {{"dx", 2}, {"dy", 1}, {"size", 5}, {"dtype", "int16"}});
  expect_same(scharr(image_, {.dy = 1}), "scharr", {{"dy", 1}});
  expect_same(laplacian(image_, {.size = 3}), "laplacian", {{"size", 3}});
  expect_same(edges(image_), "edges", {});
  expect_same(unsharp(image_, {.size = 3}), "unsharp", {{"size", 3}, {"amount", 0.5}});
  expect_same(clarify(image_, {.radius = 2, .amount = 1.5}), "clarify",
              {{"radius", 2}, {"amount", 1.5}});
  expect_same(harris(image_, {.block_size = 3, .size = 5, .k = 0.06}), "harris",
              {{"block_size", 3}, {"size", 5}, {"k", 0.06}});
}

TEST_F(FilterOps, Morphology) {
  expect_same(erode(image_, {.shape = StructuringElement::kCross}), "erode", {{"shape", "cross"}});
  expect_same(dilate(image_, {.iterations = 2}), "dilate", {{"iterations", 2}});
  expect_same(open(image_, {.width = 1}), "open", {{"width", 1}});
  expect_same(close(image_, {.size = 5, .shape = StructuringElement::kEllipse}), "close",
              {{"size", 5}, {"shape", "ellipse"}});
}

TEST_F(FilterOps, Levels) {
  expect_same(
      threshold(image_, {.threshold = 90, .maximum = 7, .mode = ThresholdMode::kBinaryInverse}),
      "threshold", {{"threshold", 90}, {"maximum", 7}, {"mode", "binary_inverse"}});
  expect_same(
      adaptive_threshold(
          image_, {.size = 3, .offset = 9, .method = AdaptiveMethod::kGaussian, .maximum = 1}),
      "adaptive_threshold", {{"size", 3}, {"offset", 9}, {"method", "gaussian"}, {"maximum", 1}});
  const Tensor table = 255 - arange({.stop = 256});
  const Tensor negative = lookup(image_, table);
  expect_same(negative, "lookup", {{"table", table}});
  expect_same(add_weighted(image_, negative, {.alpha = 0.25, .beta = 0.5}), "add_weighted",
              {{"other", negative}, {"alpha", 0.25}, {"beta", 0.5}});
  expect_same(to_u8(image_), "to_u8", {});
}

}  // namespace
}  // namespace pixweld
