// Cuts a graph for several devices, each of which computes one band.
//
// A statistic of a whole image needs all of its rows, so the graph is first divided into phases
// that end at statistics. Each device works out its band's part of them; the host merges the parts
// and gives the whole to the later phases, as inputs that follow the graph's own.
//
// A reduction over an image starts with a Map that combines a few rows at a time. Its bands are
// only put side by side, so the terms are combined in the same order at every ratio. A histogram's
// bands are added up.
#pragma once

#include <optional>
#include <vector>

#include "passes/bands.hpp"

namespace pixweld::passes {

struct PhaseResult {
  Cut cut;
  /// Whether each band gives the whole tensor, of int32, and they are to be added.
  bool summed = false;
  /// For a histogram, the further window that holds just the rows that a band counts; or -1.
  int counted_window = -1;
};

struct BandPhase {
  /// The rows that the band from `share.first` to `share.end` of `units` is responsible for, in
  /// each of `banding.outputs`. They may be none. A tensor that isn't cut has one row.
  [[nodiscard]] std::vector<Rows> kept(const Rows& share, std::int64_t units) const;
  /// The windows for those rows, or for one row where there are none.
  [[nodiscard]] std::vector<Rows> windows(std::vector<Rows> kept_rows) const;

  /// Cut, and not yet optimised.
  ir::Graph graph;
  /// In place of a histogram, its outputs have the image that is counted.
  Banding banding;
  std::vector<PhaseResult> results;
};

/// The last phase gives the graph's outputs. Nothing if, along every axis, half of the rows would
/// take nearly as much work as all of them. The graph has fixed sizes and is not yet optimised.
std::optional<std::vector<BandPhase>> cut_into_phases(const ir::Graph& graph);

}  // namespace pixweld::passes
