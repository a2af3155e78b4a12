#include "ir/tuning.hpp"

#include <algorithm>
#include <cmath>

#include "base/check.hpp"

namespace pixweld::ir {

std::string to_string(const Choice& choice) {
  std::string text = choice.implementation;
  for (const auto& [name, value] : choice.parameters) text += fmt::format(" {}={}", name, value);
  return text;
}

std::optional<Choice> Tuning::decide(Decision decision,
                                     const std::function<std::vector<Option>()>& list_options) {
  if (!wanted_) return std::nullopt;
  auto wanted = wanted_->find(decision.problem);
  if (wanted == wanted_->end() && !decision.unrestricted.empty()) {
    wanted = wanted_->find(decision.unrestricted);
  }
  std::vector<Option> options;
  if (surveys_ || wanted != wanted_->end()) options = list_options();

  std::optional<Choice> taken;
  if (wanted != wanted_->end()) {
    const Choice& choice = wanted->second;
    const auto has_template = [&](const Option& option) {
      return option.choice.implementation == choice.implementation;
    };
    if (std::ranges::count(options, choice, &Option::choice) != 0) {
      taken = choice;
    } else if (std::ranges::any_of(options, has_template)) {
      decision.objection = fmt::format("'{}' is not among its candidates", to_string(choice));
    } else {
      decision.objection =
          fmt::format("the template '{}' is unknown, or does not apply", choice.implementation);
    }
  }
  decision.taken = taken;
  if (surveys_) decision.options = std::move(options);
  decisions_.push_back(std::move(decision));
  return taken;
}

void Tuning::add_nodes(int first, int end) {
  for (int id = first; id < end; ++id) decisions_.back().nodes.push_back(id);
}

const Decision* Tuning::decision_for(int id) const {
  const auto found = std::ranges::find_if(decisions_, [&](const Decision& decision) {
    return std::ranges::count(decision.nodes, id) != 0;
  });
  return found == decisions_.end() ? nullptr : &*found;
}

std::string sizes_text(const Extents& sizes) {
  std::string text;
  for (const Expr& size : sizes) {
    const std::optional<std::int64_t> value = as_integer(size);
    text += (text.empty() ? "" : "x") + (value ? std::to_string(*value) : "any");
  }
  return text.empty() ? "1" : text;
}

std::int64_t cost_class(double work) {
  return std::llround(std::exp2(std::round(2 * std::log2(std::clamp(work, 1.0, 1e12))) / 2));
}

}  // namespace pixweld::ir
