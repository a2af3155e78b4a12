// The Emitter's record of a GPU kernel's registers, loads and stores. Positions are only kept here;
// an explanation evaluates them.
#include <algorithm>

#include "codegen/emitter.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::codegen {

using ir::Expr;

void Emitter::sample(int variable, const Expr& value) {
  ir::Sample changed = sample_ == nullptr ? ir::Sample{} : *sample_;
  changed[variable] = value;
  sample_ = std::make_shared<const ir::Sample>(std::move(changed));
}

void Emitter::note(ir::Reference reference) {
  if (sample_ == nullptr || std::ranges::any_of(blocks_, &Block::is_border)) return;
  reference.sample = sample_;
  unit_.footprint().references.push_back(std::move(reference));
}

void Emitter::note_local(const std::string& array, DType dtype, const Expr& position,
                         bool is_store) {
  note(reference_to({.buffer = array, .dtype = dtype, .space = "__local"}, position, is_store));
}

void Emitter::note_each_lane(const Span& array, const Expr& position, bool is_store) {
  if (sample_ == nullptr) return;
  for (int lane = 0; lane < lanes_; ++lane)
    note(reference_to(array, at_lane(position, lane), is_store));
}

void Emitter::note_registers(const std::vector<Expr>& exprs) {
  // Ids, sizes and addresses. Checked against Intel's compiler for Skylake.
  constexpr std::int64_t kCoordinateBytes = 64;
  if (sample_ == nullptr) return;
  std::int64_t& most = unit_.footprint().needs.register_bytes;
  most = std::max(most,
                  kCoordinateBytes + variable_bytes_ + ir::peak_live_bytes(exprs, kLane, lanes_));
}

std::string Emitter::read(const Span& span) {
  note(span.reference);
  return load_text(unit_, span);
}

void Emitter::write(const Span& span, const std::string& value, const std::string& prefix) {
  ir::Reference reference = span.reference;
  reference.is_store = true;
  note(std::move(reference));
  line(prefix + store_text(unit_, span, value));
}

}  // namespace pixweld::codegen
