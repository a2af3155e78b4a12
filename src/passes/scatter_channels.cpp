// ShuffleNet deals its convolutions' channels out to later ones, through concatenations, shuffles
// and splits. None of those needs a step if each channel is written straight to the place where its
// reader wants it. So the readers' inputs are laid side by side in one buffer, channels last, and
// the writers' stores scatter over it.
#include <algorithm>
#include <map>

#include "ir/rewrite.hpp"
#include "kernels/convolution_setup.hpp"
#include "passes/analysis.hpp"
#include "passes/concatenation.hpp"
#include "passes/passes.hpp"

namespace pixweld::passes {
namespace {

using ir::Expr;
using ir::Op;

/// A Kernel whose result has the axes of an ONNX model's tensors, and one of its channels.
using Channel = std::pair<int, std::int64_t>;
constexpr std::size_t kChannelAxis = 1;

bool only_moves(const ir::Node& node) { return is_view(node) || as_concatenation(node); }

/// Which nodes only move elements, and have a reshape on their way that splits an axis.
NodeTable<bool> find_shuffles(const ir::Graph& graph) {
  NodeTable<bool> shuffles(graph);
  for (const int id : ir::live_nodes(graph)) {
    const ir::Node& node = graph[id];
    shuffles[id] = only_moves(node) && (!ir::find_all(node.value, Op::kMod).empty() ||
                                        std::ranges::any_of(ir::sources(node), [&](int source) {
                                          return static_cast<bool>(shuffles[source]);
                                        }));
  }
  return shuffles;
}

/// Where each of an input's channels is computed; nothing unless its pixels stay in their places.
std::vector<Channel> trace(const ir::Graph& graph, const ir::Operand& input) {
  const ir::Indices at = ir::indices(input.shape);
  std::vector<Channel> channels;
  for (std::int64_t channel = 0; channel < ir::as_integer(input.shape[3]); ++channel) {
    Expr element = ir::substitute(input.value, 3, channel);
    while (element->op == Op::kLoad && only_moves(graph[element->id]))
      element = ir::substitute(graph[element->id].value, element->operands);
    if (element->op != Op::kLoad || element->operands.size() != at.size()) return {};
    const ir::Node& writer = graph[element->id];
    const Expr own = element->operands[kChannelAxis];
    if (writer.kernel.problem != kernels::kConvolution || graph.is_output(element->id) ||
        !ir::as_integer(own) || element->operands != ir::Indices{at[0], own, at[1], at[2]} ||
        writer.shape !=
            ir::Extents{input.shape[0], writer.shape[kChannelAxis], input.shape[1], input.shape[2]})
      return {};
    channels.emplace_back(element->id, *ir::as_integer(own));
  }
  return channels;
}

/// The table as a function of `index` made of a few straight pieces, if a few will do.
std::optional<Expr> piecewise(const Shape& table, const Expr& index) {
  constexpr int kMaxPieces = 12;
  Expr value;
  int pieces = 0;
  for (std::size_t end = table.size(); end > 0; ++pieces) {
    std::size_t begin = end - 1;
    const std::int64_t step = begin > 0 ? table[begin] - table[begin - 1] : 0;
    while (begin > 0 && table[begin] - table[begin - 1] == step) --begin;
    const Expr piece = (index - begin) * step + table[begin];
    value = value.defined() ? ir::select(index < end, piece, value) : piece;
    end = begin;
  }
  return pieces <= kMaxPieces ? std::optional(value) : std::nullopt;
}

/// The buffer for the inputs of one batch, height and width.
class Deck {
 public:
  /// Takes in the input of convolution `id`, unless one of its channels is wanted elsewhere too.
  void add(int id, const std::vector<Channel>& channels) {
    if (!starts_.contains(channels)) {
      const std::set<Channel> distinct(channels.begin(), channels.end());
      if (distinct.size() != channels.size() ||
          std::ranges::any_of(channels, [&](const Channel& one) { return places_.contains(one); }))
        return;
      starts_[channels] = pitch_;
      for (const Channel& channel : channels) places_[channel] = pitch_++;
      pitch_ = round_up(pitch_, kAlignment);
    }
    readers_[id] = channels;
  }

  void deal(ir::Graph& graph, const ir::Target& target) {
    std::map<int, Expr> writers;
    for (const auto& [channel, place] : std::map(places_)) {
      if (writers.contains(channel.first)) continue;
      const auto found = places_of(graph, channel.first);
      if (!found) return;
      writers[channel.first] = *found;
    }
    if (writers.empty()) return;
    const int group = writers.begin()->first;
    const Shape like = ir::as_shape(graph[group].shape).value();
    const std::int64_t elements = like[0] * like[2] * like[3] * round_up(pitch_, kAlignment);
    if (!fits_buffer(elements, DType::kFloat32, target)) return;
    const ir::Extents whole{like[0], like[2], like[3], round_up(pitch_, kAlignment)};
    const auto home = [&](const ir::Indices& at) {
      return ir::Home{.group = group, .elements = elements, .position = ir::flatten(at, whole)};
    };

    for (const auto& [id, place] : writers) {
      const ir::Indices at = ir::indices(graph[id].shape);
      graph[id].home = home({at[0], at[2], at[3], place});
    }
    for (const auto& [id, channels] : readers_) {
      const ir::Operand input = graph[id].kernel.operands[kernels::kInput];
      const ir::Indices at = ir::indices(input.shape);
      ir::Node join{.kind = ir::NodeKind::kJoin,
                    .shape = input.shape,
                    .home = home({at[0], at[1], at[2], at[3] + starts_.at(channels)})};
      for (const Channel& channel : channels) {
        if (std::ranges::count(join.parts, channel.first) == 0) join.parts.push_back(channel.first);
      }
      const Expr element = graph.read(graph.add(std::move(join)), at);
      graph[id].kernel.operands[kernels::kInput].value = element;
      ++graph.applied["fuse_memory"];
    }
  }

 private:
  /// Of each input's first channel, so that templates can load vectors.
  static constexpr std::int64_t kAlignment = 8;

  /// The place of each of a Kernel's channels. Those that no input takes get new ones.
  std::optional<Expr> places_of(const ir::Graph& graph, int id) {
    Shape table;
    for (std::int64_t channel = 0; channel < length_of(graph[id], kChannelAxis); ++channel) {
      const auto [place, is_new] = places_.try_emplace({id, channel}, pitch_);
      if (is_new) ++pitch_;
      table.push_back(place->second);
    }
    return piecewise(table, ir::index(kChannelAxis, graph[id].shape[kChannelAxis]));
  }

  std::map<Channel, std::int64_t> places_;
  std::map<std::vector<Channel>, std::int64_t> starts_;
  std::map<int, std::vector<Channel>> readers_;
  std::int64_t pitch_ = 0;
};

}  // namespace

void scatter_channels(ir::Graph& graph, const ir::Target& target) {
  const NodeTable<bool> shuffles = find_shuffles(graph);
  std::map<Shape, Deck> decks;
  for (const int id : ir::live_nodes(graph)) {
    if (graph[id].kernel.problem != kernels::kConvolution) continue;
    const ir::Operand& input = graph[id].kernel.operands[kernels::kInput];
    if (input.value->op != Op::kLoad || !shuffles[input.value->id]) continue;
    const std::vector<Channel> channels = trace(graph, input);
    Shape pixels = ir::as_shape(input.shape).value();
    pixels.pop_back();
    if (!channels.empty()) decks[pixels].add(id, channels);
  }
  for (auto& [pixels, deck] : decks) deck.deal(graph, target);
}

}  // namespace pixweld::passes
