// The tone curves. What depends on the operator's numbers alone is worked out once, in float64.
#include "ops/image/tone/tonemap.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/check.hpp"
#include "graph/requirements.hpp"
#include "ops/image/tone/duan.hpp"
#include "ops/image/tone/powers.hpp"
#include "ops/parameters.hpp"
#include "pixweld/tonemap.hpp"

namespace pixweld {
namespace ops {
namespace {

using ir::Expr;
using ir::Op;
using std::numbers::ln2;

// In TonemapMethod's order.
constexpr std::array kMethods{"knee", "srgb", "duan", "reinhard"};
constexpr double kGreatestFloat = std::numeric_limits<float>::max();
constexpr double kMostStops = 125;
// The knee's scale: the stops from 1 down to middle grey, and from there up to white.
constexpr double kStopsToGrey = 2.47393;
constexpr double kStopsToWhite = 3.5;

/// 2^stops in float64, but within the range of float32.
Expr factor_of(const Expr& stops) {
  return ir::unary(Op::kExp, ir::clamp(stops, -kMostStops, kMostStops) * ln2);
}

/// A float64 of the operator's numbers, as a float32 that no pixel computes again.
Expr once(const Expr& value) {
  const auto narrow = [&](const ir::Indices&) { return ir::cast(DType::kFloat32, value); };
  return graph::element(graph::map({}, narrow), {});
}

/// The operator's numbers, as float64.
class Numbers {
 public:
  explicit Numbers(const graph::Arguments& arguments) : arguments_(arguments) {}

  [[nodiscard]] Expr finite(const char* name) const {
    return checked(name, "finite", [](const Expr&) { return ir::integer(DType::kBool, 1); });
  }
  [[nodiscard]] Expr positive(const char* name) const {
    return checked(name, "positive and finite", [](const Expr& value) { return value > 0.0; });
  }
  [[nodiscard]] Expr checked(const char* name, const char* rule,
                             const std::function<Expr(const Expr&)>& holds) const {
    const Expr value = one_number(name, arguments_.tensor(name));
    graph::require({.condition = holds(value) & (ir::unary(Op::kAbs, value) < HUGE_VAL),
                    .message = fmt::format("{} must be {}", name, rule),
                    .value = value});
    return value;
  }

 private:
  const graph::Arguments& arguments_;
};

/// The levels of the result.
struct Display {
  DType dtype;
  double white;
  Accuracy accuracy;

  explicit Display(std::int64_t bits)
      : dtype(bits == 8 ? DType::kUint8 : DType::kUint16),
        white(ir::full_range(dtype).high),
        accuracy(bits == 8 ? Accuracy::kCoarse : Accuracy::kFine) {
    if (bits != 8 && bits != 16) refuse("bits must be 8 or 16, got {}", bits);
  }

  /// scale light^exponent, for light from 0 to 1. More light counts as 1.
  [[nodiscard]] Expr power(const Expr& light, const Expr& exponent, double scale) const {
    constexpr int kBitsOfOne = 0x3f800000;
    const Expr limited =
        ir::bit_cast(DType::kFloat32, ir::min(ir::bit_cast(DType::kInt32, light), kBitsOfOne));
    return exp2_of(log2_of(limited, accuracy).value() * exponent, accuracy, scale);
  }

  /// The level of some light, where 1 is white. NaN is black.
  [[nodiscard]] Expr encode(const Expr& light, const Expr& gamma) const {
    constexpr double kStopsToBlack = 24;
    const Expr visible = light > once(factor_of(gamma * -kStopsToBlack));
    return ir::select(visible, power(light, once(1.0 / gamma), white), 0.0);
  }
};

/// The f for which ln(1 + f span) / f is `room`. A span that fits the room gives a straight line.
Expr knee_strength(const Expr& span, const Expr& room) {
  constexpr double kNearlyStraight = 1 + 1e-6;
  constexpr int kSteps = 5;
  const Expr ratio = ir::max(span / room, kNearlyStraight);
  // Newton's method for w = f room = ln(1 + ratio w), from above.
  Expr w = ir::unary(Op::kLog, ratio) * 2.0;
  for (int step = 0; step < kSteps; ++step) {
    const Expr grown = ratio * w + 1.0;
    w = w - (w - ir::unary(Op::kLog, grown)) / (1.0 - ratio / grown);
  }
  return w / room;
}

PixelFunction knee(const Scene& scene, const Display& display, const Numbers& numbers) {
  const Expr low = numbers.checked("knee_low", "below 3.5, which is white",
                                   [](const Expr& value) { return value < kStopsToWhite; });
  const Expr high = numbers.checked("knee_high", "above knee_low",
                                    [&](const Expr& value) { return value > low; });
  const Expr defog =
      numbers.checked("defog", "at least 0", [](const Expr& value) { return value >= 0.0; });
  // Here white is 1.
  const Expr gain = once(factor_of(numbers.finite("exposure") + (kStopsToGrey - kStopsToWhite)));
  const Expr start = factor_of(low - kStopsToWhite);
  const Expr strength = knee_strength(factor_of(high - kStopsToWhite) - start, 1.0 - start);
  return [=, gamma = numbers.positive("gamma")](const Pixel& pixel) {
    Expr clear = scene.color(pixel) - once(defog);
    // Next to black, 16 bits show what float32 rounds off the fog.
    if (display.accuracy == Accuracy::kFine)
      clear = clear - once(defog - ir::cast(DType::kFloat64, ir::cast(DType::kFloat32, defog)));
    const Expr light = clear * gain;
    const Expr bend = once(start);
    const Expr stops = log2_of_one_plus((light - bend) * once(strength), display.accuracy);
    return display.encode(ir::select(light > bend, stops * once(ln2 / strength) + bend, light),
                          gamma);
  };
}

PixelFunction srgb(const Scene& scene, const Display& display, const Numbers& numbers) {
  return [=, gain = once(factor_of(numbers.finite("exposure")))](const Pixel& pixel) {
    const Expr light = scene.color(pixel) * gain;
    const Expr curved =
        display.power(light, 1 / 2.4, 1.055 * display.white) - 0.055 * display.white;
    return ir::select(light > 0.0031308, curved, light * (12.92 * display.white));
  };
}

PixelFunction reinhard(const Scene& scene, const Display& display, const Numbers& numbers) {
  const Expr key = once(numbers.positive("key") * factor_of(numbers.finite("exposure")));
  const Tensor inverse_average = scene.inverse_log_average();
  return [=, gamma = numbers.positive("gamma")](const Pixel& pixel) {
    // With s = key / average, a colour is scaled by s / (1 + s L), which overflows sooner.
    const Expr half_white = 1.0 / (key * graph::element(inverse_average, {pixel.batch}));
    const Expr color = scene.color(pixel);
    const Expr light = color * (1.0 / (half_white + scene.luminance(pixel)));
    return ir::select(color > kGreatestFloat, display.white, display.encode(light, gamma));
  };
}

PixelFunction duan(const Scene& scene, const Display& display, const Numbers& numbers) {
  const Expr equalization = numbers.checked("equalization", "from 0 to 1", [](const Expr& value) {
    return (value >= 0.0) & (value <= 1.0);
  });
  const PixelFunction level_of =
      duan_levels(scene, once(numbers.positive("offset")), once(equalization));
  const Expr exposure = once(numbers.finite("exposure"));
  return [=, exponent = once(1.0 / numbers.positive("gamma"))](const Pixel& pixel) {
    // The level times (2^exposure colour / luminance)^(1 / gamma).
    constexpr double kLeastNormal = std::numeric_limits<float>::min();
    constexpr double kFarStops = 64;
    const Expr color = scene.color(pixel);
    const Expr ratio = color * (1.0 / scene.luminance(pixel));
    const Expr stops = (log2_of(ratio, display.accuracy).value() + exposure) * exponent;
    const Expr level = level_of(pixel) * exp2_of(ir::clamp(stops, -kFarStops, kFarStops),
                                                 display.accuracy, display.white);
    return ir::select(color > kGreatestFloat, display.white,
                      ir::select(ratio >= kLeastNormal, level, 0.0));
  };
}

std::vector<Tensor> lower_tonemap(const graph::Arguments& arguments) {
  constexpr std::array kCurves{knee, srgb, duan, reinhard};
  const Scene scene(arguments.tensor("image"));
  const Display display(arguments.integer("bits"));
  const PixelFunction level_of =
      kCurves.at(arguments.choice<std::size_t>("method"))(scene, display, Numbers(arguments));
  return {scene.image().map([&](const Pixel& pixel) {
    const Expr level = level_of(pixel);
    if (!scene.has_alpha()) return ir::saturate(display.dtype, level);
    const Expr alpha = scene.image().at_as(DType::kFloat32, pixel) * display.white;
    return ir::saturate(display.dtype, ir::select(pixel.channel < scene.colors(), level, alpha));
  })};
}

}  // namespace

const graph::Operator& tonemap_operator() {
  constexpr auto kNumber = ParameterKind::kTensor;
  static const graph::Operator op{
      {.name = "tonemap",
       .help = "Maps linear light, as float16 or float32, to a display's levels: uint8, or uint16 "
               "with bits=16. knee is OpenEXR's display transform, with defog, knee_low and "
               "knee_high; srgb is the sRGB curve alone; duan is Duan and Qiu's partial "
               "equalisation, with offset and equalization; reinhard is the global photographic "
               "operator, with key. exposure is in stops, and gamma applies to all but srgb. The "
               "numbers are data. Premultiplied alpha is made straight. NaN and negative values "
               "give black, and +Inf gives white.",
       .parameters = {{"image"},
                      choice_parameter("method", kMethods),
                      {"exposure", kNumber, 0.0},
                      {"bits", ParameterKind::kInteger, TonemapOptions{}.bits},
                      {"gamma", kNumber, 2.2},
                      {"defog", kNumber, 0.0},
                      {"knee_low", kNumber, 0.0},
                      {"knee_high", kNumber, 5.0},
                      {"key", kNumber, 0.18},
                      {"offset", kNumber, 0.1},
                      {"equalization", kNumber, 0.4}},
       .counterpart = "each method's formula in float64",
       .agreement = "within one level; duan with 16 bits, within a few"},
      lower_tonemap};
  return op;
}

}  // namespace ops

Tensor tonemap(const Tensor& image, const TonemapOptions& options) {
  return graph::invoke_one(
      ops::tonemap_operator(),
      {image, ops::choice_name(ops::kMethods, options.method), options.exposure, options.bits,
       options.gamma, options.defog, options.knee_low, options.knee_high, options.key,
       options.offset, options.equalization});
}

}  // namespace pixweld
