// The twin of the convolution problem. The result is a matrix of pixels by filters, cut into
// tiles. A thread computes a tile, then interprets the Kernel's store on it while it is in cache.
#include "kernels/convolution.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "host/interpreter.hpp"
#include "host/routines.hpp"
#include "host/thread_pool.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::host {
namespace {

using kernels::Convolution;

/// The most products for each result that one matrix product takes.
constexpr std::int64_t kMostDepth = 576;
/// The fewest products that are worth handing to another thread.
constexpr std::int64_t kLeastTileWork = 100000;

struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;

  [[nodiscard]] std::int64_t end() const { return first + count; }
};

/// Piece `index` of `total`, cut every `length`.
Range piece(std::int64_t index, std::int64_t length, std::int64_t total) {
  return {index * length, std::min(length, total - index * length)};
}

struct TileShape {
  std::int64_t pixels = 1;
  std::int64_t filters = 1;
};

/// Eigen repacks both operands for each tile, so tiles are as large and as square as the cache and
/// the number of threads allow.
TileShape choose_tiles(const Convolution& problem) {
  const std::int64_t pixels = std::max<std::int64_t>(problem.pixels(), 1);
  const std::int64_t filters = std::max<std::int64_t>(problem.filters, 1);
  // Eigen's kernel works on 4 pixels by up to 3 vectors of filters.
  const auto cut = [&](std::int64_t pixel_parts, std::int64_t filter_parts) {
    return TileShape{std::min(pixels, round_up(ceil_div(pixels, pixel_parts), 4)),
                     std::min(filters, round_up(ceil_div(filters, filter_parts), 16))};
  };
  const std::int64_t most_results = problem.depthwise() ? 16384 : 65536;
  std::int64_t filter_parts = ceil_div(filters, 512);
  std::int64_t pixel_parts =
      ceil_div(pixels, std::min<std::int64_t>(256, most_results / cut(1, filter_parts).filters));

  const std::int64_t worthwhile = pixels * filters * problem.depth() / kLeastTileWork;
  const std::int64_t threads = thread_count();
  // A few tiles keep the threads equally busy only if each gets the same number.
  for (std::int64_t tiles = pixel_parts * filter_parts;
       tiles < std::min(worthwhile, 4 * threads) && tiles % threads != 0;
       tiles = pixel_parts * filter_parts) {
    const TileShape tile = cut(pixel_parts, filter_parts);
    ++(tile.pixels >= tile.filters ? pixel_parts : filter_parts);
  }
  return cut(pixel_parts, filter_parts);
}

/// The store over [pixel, filter, origin], reading results from buffer `tile_buffer`. The last
/// axis has one coordinate for each tile: where the tile's first result would be, were all results
/// stored with the tile's pitch.
ir::FlatMap store_from_tiles(const ir::FlatMap& store, const Convolution& problem, int tile_buffer,
                             std::int64_t pitch) {
  const ir::Expr pixel = ir::index(0, problem.pixels());
  const ir::Expr filter = ir::index(1, problem.filters);
  const ir::Expr origin = ir::index(2, kMaxElements);
  ir::Indices at =
      ir::unflatten(pixel, ir::to_extents({problem.batch, problem.out_height, problem.out_width}));
  at.push_back(filter);
  const ir::Expr result = ir::load(tile_buffer, DType::kFloat32, {pixel * pitch + filter - origin});
  return {.extents = {problem.pixels(), problem.filters, kMaxElements},
          .value = ir::rewrite(ir::substitute(store.value, at), ir::Op::kResult,
                               [&](const ir::Expr&) -> const ir::Expr& { return result; }),
          .buffer = store.buffer,
          .position = ir::substitute(store.position, at)};
}

/// The stride of these axes taken as one, if they have one.
std::optional<std::int64_t> joint_stride(const Shape& sizes, const Shape& strides) {
  std::optional<std::int64_t> stride;
  std::int64_t inner = 1;
  for (std::size_t axis = sizes.size(); axis-- > 0;) {
    if (sizes[axis] == 1) continue;
    if (!stride) stride = strides[axis];
    if (strides[axis] != *stride * inner) return std::nullopt;
    inner *= sizes[axis];
  }
  return stride.value_or(0);
}

/// This thread's memory for tiles. It is kept because fresh pages cost more than a small layer.
float* work_space(std::int64_t floats) {
  thread_local std::shared_ptr<HostData> memory;
  const std::size_t size = static_cast<std::size_t>(floats) * sizeof(float);
  if (!memory || memory->size() < size) memory = HostData::allocate(size);
  return reinterpret_cast<float*>(memory->data());
}

class ConvolutionRoutine final : public Routine {
 public:
  ConvolutionRoutine(const ir::HostKernel& kernel, const InstructionSet& set)
      : set_(set),
        problem_(Convolution::from(kernel.attributes)),
        input_(kernel.operands.at(0)),
        weights_(kernel.operands.at(1)),
        tile_(choose_tiles(problem_)),
        tile_buffer_(unused_buffer(kernel.store)) {
    expect(input_.shape.size() == 4 && weights_.shape.size() == (problem_.depthwise() ? 3U : 5U),
           "a convolution's weights are packed for the host");
    if (empty()) return;
    for (const ir::StridedView* view : {&input_, &weights_}) {
      const bool contiguous = view->strides.back() == 1 || view->shape.back() == 1;
      expect(view->dtype == DType::kFloat32 && (contiguous || element_count(view->shape) == 0),
             "a convolution's operands are float32, and contiguous along their last axis");
    }
    store_ = schedule(store_from_tiles(kernel.store, problem_, tile_buffer_, tile_.filters),
                      {tile_.pixels, tile_.filters, 1}, set);
    if (problem_.depthwise()) return;
    weights_pitch_ =
        joint_stride({problem_.kernel_height, problem_.kernel_width, problem_.group_channels()},
                     {weights_.strides[1], weights_.strides[2], weights_.strides[3]});
    if (problem_.kernel_height == 1 && problem_.kernel_width == 1 && !problem_.padded()) {
      input_pitch_ = joint_stride({problem_.batch, problem_.out_height, problem_.out_width},
                                  {input_.strides[0], input_.strides[1] * problem_.stride_y,
                                   input_.strides[2] * problem_.stride_x});
    }
  }

  void run(std::span<std::byte* const> buffers,
           std::span<const ir::Scalar> parameters) const override {
    if (empty()) return;
    const auto address = [&](const ir::StridedView& view) {
      return reinterpret_cast<const float*>(buffers[static_cast<std::size_t>(view.buffer)]) +
             view.offset;
    };
    const std::int64_t filter_tiles = ceil_div(problem_.filters, tile_.filters);
    share(ceil_div(problem_.pixels(), tile_.pixels) * filter_tiles, [&](Tasks& tasks) {
      const std::int64_t results = round_up(tile_.pixels * tile_.filters, 16);
      Tile tile{.input = address(input_),
                .weights = address(weights_),
                .results = work_space(results + tile_.pixels * kMostDepth)};
      tile.patches = tile.results + results;
      std::vector<std::byte*> store_buffers(buffers.begin(), buffers.begin() + tile_buffer_);
      store_buffers.push_back(reinterpret_cast<std::byte*>(tile.results));
      Interpreter store(store_, store_buffers, parameters);

      while (const auto task = tasks.next()) {
        tile.pixels = piece(*task / filter_tiles, tile_.pixels, problem_.pixels());
        tile.filters = piece(*task % filter_tiles, tile_.filters, problem_.filters);
        if (problem_.depthwise()) {
          compute_depthwise(tile);
        } else {
          compute_groups(tile);
        }
        const Shape sizes{tile.pixels.count, tile.filters.count, 1};
        const std::int64_t origin = tile.pixels.first * tile_.filters + tile.filters.first;
        store.run({tile.pixels.first, tile.filters.first, origin}, sizes, 0,
                  store_.shape.blocks_in(sizes));
      }
    });
  }

 private:
  struct Tile {
    const float* input = nullptr;
    const float* weights = nullptr;
    float* results = nullptr;
    float* patches = nullptr;
    Range pixels{};
    Range filters{};
  };

  /// Neighbouring output pixels in one row, and the corner of the first one's window.
  struct Run {
    std::int64_t count = 0;
    std::int64_t image = 0;
    std::int64_t top = 0;
    std::int64_t left = 0;
  };

  [[nodiscard]] bool empty() const { return problem_.pixels() == 0 || problem_.filters == 0; }

  /// The longest run from `pixel` whose windows have the same taps inside the input.
  [[nodiscard]] Run run_from(std::int64_t pixel, std::int64_t end) const {
    const std::int64_t x = pixel % problem_.out_width;
    const std::int64_t row = pixel / problem_.out_width;
    Run run{.count = 1,
            .image = row / problem_.out_height,
            .top = row % problem_.out_height * problem_.stride_y - problem_.pad_top,
            .left = x * problem_.stride_x - problem_.pad_left};
    const std::int64_t room =
        problem_.width - 1 - run.left - (problem_.kernel_width - 1) * problem_.dilation_x;
    if (run.left >= 0 && room >= 0) {
      run.count = std::min({room / problem_.stride_x + 1, problem_.out_width - x, end - pixel});
    }
    return run;
  }

  /// The channels under one tap of the run's first window, or null in the padding.
  [[nodiscard]] const float* tap_input(const Tile& tile, const Run& run, std::int64_t ky,
                                       std::int64_t kx) const {
    const std::int64_t y = run.top + ky * problem_.dilation_y;
    const std::int64_t x = run.left + kx * problem_.dilation_x;
    if (y < 0 || y >= problem_.height || x < 0 || x >= problem_.width) return nullptr;
    return tile.input + run.image * input_.strides[0] + y * input_.strides[1] +
           x * input_.strides[2];
  }

  void compute_depthwise(const Tile& tile) const {
    std::vector<Tap> taps;
    for (std::int64_t pixel = tile.pixels.first; pixel < tile.pixels.end();) {
      const Run run = run_from(pixel, tile.pixels.end());
      taps.clear();
      for (std::int64_t ky = 0; ky < problem_.kernel_height; ++ky) {
        for (std::int64_t kx = 0; kx < problem_.kernel_width; ++kx) {
          const float* input = tap_input(tile, run, ky, kx);
          if (input == nullptr) continue;
          const float* weights = tile.weights + ky * weights_.strides[0] + kx * weights_.strides[1];
          taps.push_back({input + tile.filters.first, weights + tile.filters.first});
        }
      }
      set_.depthwise({.pixels = run.count,
                      .channels = tile.filters.count,
                      .taps = taps.data(),
                      .tap_count = std::ssize(taps),
                      .input_pitch = problem_.stride_x * input_.strides[2],
                      .out = tile.results + (pixel - tile.pixels.first) * tile_.filters,
                      .out_pitch = tile_.filters});
      pixel += run.count;
    }
  }

  void compute_groups(const Tile& tile) const {
    if (problem_.depth() == 0) {
      std::fill_n(tile.results, tile_.pixels * tile_.filters, 0.0F);
      return;
    }
    for (std::int64_t filter = tile.filters.first; filter < tile.filters.end();) {
      const std::int64_t group = filter / problem_.group_filters();
      const std::int64_t end = std::min(tile.filters.end(), (group + 1) * problem_.group_filters());
      compute_group(tile, group, {filter, end - filter});
      filter = end;
    }
  }

  void compute_group(const Tile& tile, std::int64_t group, Range filters) const {
    const std::int64_t channels = problem_.group_channels();
    // The rows of weights that are evenly spaced: all of them, or else those of one tap.
    const std::int64_t span = weights_pitch_ ? problem_.depth() : channels;
    const std::int64_t length = ceil_div(span, ceil_div(span, kMostDepth));
    for (Range depth; depth.end() < problem_.depth();) {
      depth = {depth.end(), std::min(length, span - depth.end() % span)};
      const std::int64_t tap = depth.first / channels;
      Product product{.rows = tile.pixels.count,
                      .columns = filters.count,
                      .depth = depth.count,
                      .left = tile.patches,
                      .left_pitch = depth.count,
                      .right = tile.weights + group * weights_.strides[0] +
                               tap / problem_.kernel_width * weights_.strides[1] +
                               tap % problem_.kernel_width * weights_.strides[2] +
                               depth.first % channels * weights_.strides[3] +
                               filters.first % problem_.group_filters(),
                      .right_pitch = weights_pitch_.value_or(weights_.strides[3]),
                      .out = tile.results + (filters.first - tile.filters.first),
                      .out_pitch = tile_.filters,
                      .accumulate = depth.first != 0};
      if (input_pitch_) {
        product.left =
            tile.input + tile.pixels.first * *input_pitch_ + group * channels + depth.first;
        product.left_pitch = *input_pitch_;
      } else {
        copy_patches(tile, group * channels, depth);
      }
      set_.multiply(product);
    }
  }

  /// Lays out a part of each pixel's window as a row of a matrix.
  void copy_patches(const Tile& tile, std::int64_t first_channel, Range depth) const {
    const std::int64_t channels = problem_.group_channels();
    const std::int64_t step = problem_.stride_x * input_.strides[2];
    const bool taps_adjacent = problem_.dilation_x * input_.strides[2] == channels;
    for (std::int64_t pixel = tile.pixels.first; pixel < tile.pixels.end();) {
      const Run run = run_from(pixel, tile.pixels.end());
      float* rows = tile.patches + (pixel - tile.pixels.first) * depth.count;
      for (std::int64_t at = depth.first; at < depth.end();) {
        const std::int64_t channel = at % channels;
        const std::int64_t kx = at / channels % problem_.kernel_width;
        const float* input = tap_input(tile, run, at / channels / problem_.kernel_width, kx);
        // With few channels, it matters that a window's whole row is one copy.
        const std::int64_t taps = taps_adjacent && run.count > 1 ? problem_.kernel_width - kx : 1;
        const std::int64_t length = std::min(taps * channels - channel, depth.end() - at);
        for (std::int64_t i = 0; i < run.count; ++i) {
          float* out = rows + i * depth.count + (at - depth.first);
          if (input == nullptr) {
            std::fill_n(out, length, 0.0F);
          } else {
            std::copy_n(input + i * step + first_channel + channel, length, out);
          }
        }
        at += length;
      }
      pixel += run.count;
    }
  }

  const InstructionSet& set_;
  Convolution problem_;
  ir::StridedView input_;
  ir::StridedView weights_;
  TileShape tile_;
  int tile_buffer_;
  Program store_;
  /// Set if the input is already a matrix of pixels by channels.
  std::optional<std::int64_t> input_pitch_;
  /// Set if a group's weights are a matrix of depth by filters.
  std::optional<std::int64_t> weights_pitch_;
};

}  // namespace

std::unique_ptr<Routine> prepare_convolution(const ir::HostKernel& kernel,
                                             const InstructionSet& set) {
  return std::make_unique<ConvolutionRoutine>(kernel, set);
}

}  // namespace pixweld::host
