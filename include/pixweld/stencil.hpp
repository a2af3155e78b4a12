// Operators of your own, written as expressions of neighbouring pixels.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "pixweld/image_ops.hpp"

#pragma GCC visibility push(default)
namespace pixweld {

struct NeighborOptions {
  /// To the right.
  std::int64_t dx = 0;
  /// Down.
  std::int64_t dy = 0;
  Border border = Border::kReflect101;
  /// For Border::kConstant: one value, or one for each channel. Left out, it is 0.
  Tensor fill{};
};

/// The image whose pixel (x, y) is the source's pixel (x + dx, y + dy).
Tensor neighbor(const Tensor& image, const NeighborOptions& options);

struct StencilOptions {
  Border border = Border::kReflect101;
  /// For Border::kConstant: one value, or one for each channel. Left out, it is 0.
  Tensor fill{};
  /// The result's type; by default the first image's. Integers saturate, and round half to even.
  std::optional<DType> dtype{};
};

/// One image, as a stencil's function sees it from each pixel.
class Neighbors {
 public:
  /// The pixel `dx` to the right and `dy` down, as int32 for an integer image and otherwise as
  /// float32. Its last axis holds all the channels, or just `channel`, even for a grey image.
  Tensor operator()(std::int64_t dx = 0, std::int64_t dy = 0,
                    std::optional<std::int64_t> channel = {}) const;

 private:
  friend Tensor stencil(const std::function<Tensor(const std::vector<Neighbors>&)>& function,
                        const std::vector<Tensor>& images, const StencilOptions& options);
  Neighbors(Tensor image, StencilOptions options)
      : image_(std::move(image)), options_(std::move(options)) {}

  Tensor image_;
  StencilOptions options_;
};

/// An image whose pixels `function` computes from their neighbours, with tensor arithmetic. The
/// function is called once, here, and what it builds fuses as the library's own filters do.
///
/// One channel gives [H, W], unless the image is a batch or is [H, W, 1] itself.
Tensor stencil(const std::function<Tensor(const Neighbors&)>& function, const Tensor& image,
               const StencilOptions& options = {});
/// The same for several images of one size, whose types and channels may differ.
Tensor stencil(const std::function<Tensor(const std::vector<Neighbors>&)>& function,
               const std::vector<Tensor>& images, const StencilOptions& options = {});

}  // namespace pixweld
#pragma GCC visibility pop
