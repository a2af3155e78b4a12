// The C++ spellings of the colour conversions. The Python tests compare them with OpenCV.
#include <gtest/gtest.h>

#include "api/support.hpp"

namespace pixweld::test {
namespace {

class Color : public testing::Test {
 protected:
  static Bytes values(const Tensor& image) { return image.values<std::uint8_t>(); }

  ScopedEnvironment host_{"PIXWELD_DEVICE", "host"};
  const Tensor red_ = asarray(Bytes{255, 0, 0}, {1, 1, 3});
};

TEST_F(Color, ConvertsOnePixel) {
  EXPECT_EQ(values(to_rgba(red_)), (Bytes{255, 0, 0, 255}));
  EXPECT_EQ(values(to_rgb(gray(red_))), (Bytes{76, 76, 76}));
  EXPECT_EQ(values(to_hsv(swap_rb(red_))), (Bytes{120, 255, 255}));
  EXPECT_EQ(values(from_hsv(to_hsv(red_))), values(red_));
  EXPECT_EQ(values(to_ycbcr(red_)), (Bytes{76, 85, 255}));
  EXPECT_EQ(values(from_ycbcr(to_ycbcr(red_))), (Bytes{254, 0, 0}));
}

TEST_F(Color, EncodesAndDecodesWithAMatrixAndARange) {
  const YuvPlanes planes = to_i420(red_, {.matrix = YuvMatrix::kBt709});
  EXPECT_EQ(values(planes.y), Bytes{63});
  EXPECT_EQ(values(planes.u), Bytes{102});
  EXPECT_EQ(values(planes.v), Bytes{240});
  const Nv12Planes full = to_nv12(red_, {.range = YuvRange::kFull});
  EXPECT_EQ(values(from_nv12(full.y, full.uv, {.range = YuvRange::kFull})), (Bytes{254, 0, 0}));
}

TEST_F(Color, EveryLayoutOfAFrameGivesTheSamePixels) {
  const Tensor frame = asarray(Bytes{50, 100, 150, 200, 90, 170}, {3, 2});
  const Bytes expected = values(from_nv12(frame));
  const Bytes luma{50, 100, 0, 0, 150, 200, 0, 0};
  const Tensor strided = asarray({.data = luma.data(), .shape = {2, 2}, .strides = {4, 1}});
  EXPECT_EQ(values(from_nv12(strided, asarray(Bytes{90, 170}, {1, 2}))), expected);
  EXPECT_EQ(values(from_nv21(strided, asarray(Bytes{170, 90}, {1, 1, 2}))), expected);
  EXPECT_EQ(values(from_i420(frame, {.matrix = YuvMatrix::kBt601})), expected);
  EXPECT_EQ(values(from_yuyv(asarray(Bytes{50, 90, 100, 170, 150, 90, 200, 170}, {2, 2, 2}))),
            expected);
}

TEST_F(Color, DemosaicsByPattern) {
  const Tensor sensor = asarray(Bytes{90, 10, 200, 90}, {2, 2});
  EXPECT_EQ(values(demosaic(sensor, {.pattern = BayerPattern::kGbrg})),
            (Bytes{200, 90, 10, 200, 90, 10, 200, 90, 10, 200, 90, 10}));
}

}  // namespace
}  // namespace pixweld::test
