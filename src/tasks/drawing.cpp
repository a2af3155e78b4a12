#include "tasks/drawing.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/check.hpp"
#include "tasks/font.hpp"

namespace pixweld::tasks {
namespace {

using Color = std::array<std::uint8_t, 3>;

/// Light enough for black text. Classes take them in turn.
constexpr std::array<Color, 10> kPalette{{{0, 230, 90},
                                          {255, 210, 0},
                                          {60, 190, 255},
                                          {255, 120, 200},
                                          {255, 140, 40},
                                          {0, 235, 220},
                                          {190, 150, 255},
                                          {190, 240, 60},
                                          {255, 110, 100},
                                          {230, 230, 230}}};
constexpr Color kInk{0, 0, 0};

/// The right and bottom edges are outside it.
struct Rectangle {
  std::int64_t left = 0;
  std::int64_t top = 0;
  std::int64_t right = 0;
  std::int64_t bottom = 0;
};

Color color_of(const Detection& detection) {
  return kPalette.at(static_cast<std::size_t>(detection.index) % kPalette.size());
}

/// One byte for each character of UTF-8.
std::string caption_of(const Detection& detection) {
  std::string caption = fmt::format("{} {:.2f}", detection.label, detection.score);
  std::erase_if(caption, [](char byte) { return (static_cast<unsigned char>(byte) >> 6U) == 2; });
  return caption;
}

class Painter {
 public:
  explicit Painter(const Canvas& canvas)
      : canvas_(canvas), dot_(1 + (canvas.width + canvas.height) / kPixelsForEachDot) {}

  void outline(const Detection& detection) const {
    const Color color = color_of(detection);
    const auto [left, top, right, bottom] = rectangle_of(detection);
    const std::int64_t line = std::min({dot_, right - left, bottom - top});
    fill({left, top, right, top + line}, color);
    fill({left, bottom - line, right, bottom}, color);
    fill({left, top, left + line, bottom}, color);
    fill({right - line, top, right, bottom}, color);
    for (const auto& [x, y] : detection.keypoints) {
      fill({pixel(x) - dot_, pixel(y) - dot_, pixel(x) + dot_, pixel(y) + dot_}, color);
    }
  }

  /// Above the box where there is room, and otherwise inside it.
  void label(const Detection& detection) const {
    const Rectangle box = rectangle_of(detection);
    if (box.right < 0 || box.bottom < 0 || box.left > canvas_.width || box.top > canvas_.height)
      return;
    const std::string caption = caption_of(detection);
    const std::int64_t advance = (kGlyphWidth + 1) * dot_;
    const std::int64_t width = std::ssize(caption) * advance + dot_;
    const std::int64_t height = (kGlyphHeight + 2) * dot_;
    std::int64_t left = std::max<std::int64_t>(std::min(box.left, canvas_.width - width), 0);
    const std::int64_t top =
        box.top >= height ? box.top - height : std::max<std::int64_t>(box.top, 0);
    fill({left, top, left + width, top + height}, color_of(detection));
    for (const char character : caption) {
      glyph(character, left + dot_, top + dot_);
      left += advance;
    }
  }

 private:
  static constexpr std::int64_t kPixelsForEachDot = 1000;

  /// The nearest edge between pixels. NaN is far outside any image.
  static std::int64_t pixel(float position) {
    constexpr float kFar = 1e12F;
    return std::llround(std::isnan(position) ? -kFar : std::clamp(position, -kFar, kFar));
  }

  static Rectangle rectangle_of(const Detection& detection) {
    const auto [x1, y1, x2, y2] = detection.box;
    return {std::min(pixel(x1), pixel(x2)), std::min(pixel(y1), pixel(y2)),
            std::max(pixel(x1), pixel(x2)), std::max(pixel(y1), pixel(y2))};
  }

  void glyph(char character, std::int64_t left, std::int64_t top) const {
    for (int row = 0; row < kGlyphHeight; ++row) {
      for (int column = 0; column < kGlyphWidth; ++column) {
        const std::int64_t x = left + column * dot_;
        const std::int64_t y = top + row * dot_;
        if (has_ink(character, row, column)) fill({x, y, x + dot_, y + dot_}, kInk);
      }
    }
  }

  void fill(const Rectangle& area, const Color& color) const {
    const std::array<std::uint8_t, 4> opaque{color[0], color[1], color[2], 255};
    const std::int64_t right = std::min(area.right, canvas_.width);
    const std::int64_t bottom = std::min(area.bottom, canvas_.height);
    for (std::int64_t y = std::max<std::int64_t>(area.top, 0); y < bottom; ++y) {
      for (std::int64_t x = std::max<std::int64_t>(area.left, 0); x < right; ++x) {
        std::copy_n(opaque.begin(), canvas_.channels,
                    canvas_.pixels.begin() + (y * canvas_.width + x) * canvas_.channels);
      }
    }
  }

  Canvas canvas_;
  /// The width of lines, and the side of the font's dots, in pixels.
  std::int64_t dot_;
};

}  // namespace

void draw(const Canvas& canvas, std::span<const Detection> detections) {
  const Painter painter(canvas);
  std::for_each(detections.rbegin(), detections.rend(),
                [&](const Detection& detection) { painter.outline(detection); });
  std::for_each(detections.rbegin(), detections.rend(),
                [&](const Detection& detection) { painter.label(detection); });
}

}  // namespace pixweld::tasks
