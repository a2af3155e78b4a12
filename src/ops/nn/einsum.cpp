#include "ops/nn/einsum.hpp"

#include <algorithm>
#include <map>
#include <string>

#include "base/check.hpp"
#include "ops/tensor/reductions.hpp"
#include "pixweld/nn_ops.hpp"
#include "pixweld/tensor_ops.hpp"

namespace pixweld::ops {
namespace {

// A character for each axis. Those under an ellipsis get numbers below any letter, 1 for the last.
using Labels = std::string;
using Sizes = std::map<char, std::int64_t>;

constexpr std::string_view kEllipsis = "...";

struct Term {
  Tensor tensor;
  Labels labels;
};

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }
bool is_letter(char label) {
  return (label >= 'A' && label <= 'Z') || (label >= 'a' && label <= 'z');
}

// Each label that passes the test, once.
template <typename Test>
Labels those_of(const Labels& labels, const Test& test) {
  Labels chosen;
  for (const char label : labels) {
    if (test(label) && !has(chosen, label)) chosen += label;
  }
  return chosen;
}

Labels unnamed_axes(std::size_t count) {
  Labels labels;
  for (; count > 0; --count) labels += static_cast<char>(count);
  return labels;
}

// `unnamed` takes the place of an ellipsis.
Labels read_labels(std::string text, const Labels& unnamed) {
  const std::size_t dots = text.find(kEllipsis);
  if (dots != std::string::npos) text.erase(dots, kEllipsis.size());
  if (!std::ranges::all_of(text, is_letter))
    refuse("each term of the equation may hold only letters and one ellipsis");
  return dots == std::string::npos ? text : text.insert(dots, unnamed);
}

std::vector<Term> read_terms(const std::string& text, const std::vector<Tensor>& operands) {
  if (std::ranges::count(text, ',') + 1 != std::ssize(operands))
    refuse("the equation must have a term for each of the {} inputs", operands.size());
  std::vector<Term> terms;
  std::size_t start = 0;
  for (const Tensor& operand : operands) {
    const std::string term = text.substr(start, text.find(',', start) - start);
    start += term.size() + 1;
    const std::size_t named = std::min(read_labels(term, {}).size(), rank_of(operand));
    terms.push_back({operand, read_labels(term, unnamed_axes(rank_of(operand) - named))});
    if (terms.back().labels.size() != rank_of(operand))
      refuse("the term '{}' does not suit shape {}", term, shape_text(operand.shape()));
  }
  return terms;
}

Sizes read_sizes(const std::vector<Term>& terms) {
  Sizes sizes;
  for (const Term& term : terms) {
    for (std::size_t axis = 0; axis < term.labels.size(); ++axis) {
      const std::int64_t own = term.tensor.shape()[axis];
      std::int64_t& size = sizes.try_emplace(term.labels[axis], own).first->second;
      if (size == 1) size = own;
      if (own != 1 && own != size) refuse("axes with one label have sizes {} and {}", size, own);
    }
  }
  return sizes;
}

// `text` is what follows the operands' terms: an arrow and a term, or nothing.
Labels read_result(const std::string& text, const Labels& all) {
  const Labels unnamed =
      unnamed_axes(those_of(all, [](char label) { return !is_letter(label); }).size());
  if (text.empty()) {
    Labels single = those_of(
        all, [&](char each) { return is_letter(each) && std::ranges::count(all, each) == 1; });
    std::ranges::sort(single);
    return unnamed + single;
  }
  Labels result = read_labels(text.substr(2), unnamed);
  if (those_of(result, [&](char label) { return has(all, label); }) != result)
    refuse("each label of the result must appear in an input, and only once in the result");
  return result;
}

Shape shape_of(const Labels& labels, const Sizes& sizes) {
  Shape shape;
  for (const char label : labels) shape.push_back(sizes.at(label));
  return shape;
}

// The term with the axes `wanted`: broadcast, on its diagonals, and summed over its other axes.
Tensor arrange(const Term& term, const Labels& wanted, const Sizes& sizes) {
  const Labels all =
      wanted + those_of(term.labels, [&](char label) { return !has(wanted, label); });
  const Shape shape = shape_of(all, sizes);
  Tensor arranged;
  if (all.size() == term.labels.size() && element_count(shape) == term.tensor.size()) {
    // As a transposition it can fuse into the store of a product before it.
    std::vector<std::int64_t> order;
    for (const char label : all)
      order.push_back(static_cast<std::int64_t>(term.labels.find(label)));
    arranged = transpose(term.tensor, order);
  }
  if (!arranged.has_value() || arranged.shape() != shape) {
    arranged = graph::map(checked_extents(shape), [&](const ir::Indices& at) {
      ir::Indices source;
      for (const char label : term.labels) source.push_back(at[all.find(label)]);
      return graph::element(term.tensor, broadcast_source(graph::extents(term.tensor), source));
    });
  }
  if (all == wanted) return arranged;
  Axes summed = every_axis(all.size() - wanted.size());
  for (std::size_t& axis : summed) axis += wanted.size();
  return reduce(ir::Op::kAdd, arranged, {.axes = summed}, arranged.dtype());
}

// The product of two terms, summed over the labels that are not `needed` later.
Term contract(const Term& a, const Term& b, const Labels& needed, const Sizes& sizes) {
  const auto of_a = [&](bool shared, bool kept) {
    return those_of(a.labels, [&](char label) {
      return has(b.labels, label) == shared && has(needed, label) == kept;
    });
  };
  const Labels batch = of_a(true, true);
  const Labels inner = of_a(true, false);
  const Labels rows = of_a(false, true);
  const Labels columns =
      those_of(b.labels, [&](char label) { return !has(a.labels, label) && has(needed, label); });
  const auto count = [&](const Labels& labels) { return element_count(shape_of(labels, sizes)); };
  const auto matrices = [&](const Term& term, const Labels& down, const Labels& across) {
    return reshape(arrange(term, batch + down + across, sizes),
                   {count(batch), count(down), count(across)});
  };
  const Labels labels = batch + rows + columns;
  const Tensor product = matmul(matrices(a, rows, inner), matrices(b, inner, columns));
  return {reshape(product, shape_of(labels, sizes)), labels};
}

}  // namespace

Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  std::string text(equation);
  std::erase(text, ' ');
  const std::size_t arrow = std::min(text.find("->"), text.size());
  const std::vector<Term> terms = read_terms(text.substr(0, arrow), operands);
  const Sizes sizes = read_sizes(terms);
  const auto labels_from = [&](std::size_t first) {
    Labels labels;
    for (std::size_t i = first; i < terms.size(); ++i) labels += terms[i].labels;
    return labels;
  };
  const Labels result = read_result(text.substr(arrow), labels_from(0));
  Term product = terms.front();
  for (std::size_t i = 1; i < terms.size(); ++i)
    product = contract(product, terms[i], result + labels_from(i + 1), sizes);
  return arrange(product, result, sizes);
}

}  // namespace pixweld::ops
