#include "chain_syntax.hpp"

#include <algorithm>
#include <cctype>

#include "messages.hpp"

namespace pixweld::cli {
namespace {

constexpr std::size_t kMostSteps = 1000;
constexpr std::string_view kSpaces = " \t\r\n";

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  std::vector<StepSyntax> chain() {
    std::vector<StepSyntax> steps{step()};
    while (take('|')) {
      if (steps.size() == kMostSteps)
        fail(fmt::format("a chain has at most {} operators", kMostSteps));
      steps.push_back(step());
    }
    if (skip_spaces() < text_.size()) {
      fail("expected '|' before the next operator; arguments go in parentheses");
    }
    return steps;
  }

 private:
  StepSyntax step() {
    StepSyntax result{.position = skip_spaces(), .name = name()};
    if (result.name.empty()) fail("expected an operator's name");
    if (take('(')) items(')', [&] { result.arguments.push_back(argument()); });
    return result;
  }

  ArgumentSyntax argument() {
    ArgumentSyntax result{.position = skip_spaces(), .name = name()};
    if (result.name.empty() || !take('=')) {
      result.name.clear();
      at_ = result.position;
    }
    result.value = value(0);
    return result;
  }

  ValueSyntax value(int depth) {
    constexpr int kMaxDepth = 8;
    ValueSyntax result{.position = skip_spaces()};
    if (take('[') || take('(')) {
      if (depth == kMaxDepth) fail("lists are nested too deeply");
      items(text_[result.position] == '[' ? ']' : ')',
            [&] { result.items.push_back(value(depth + 1)); });
      result.form = ValueSyntax::Form::kList;
      result.text = text_.substr(result.position, at_ - result.position);
    } else if (take('"') || take('\'')) {
      const std::size_t end = text_.find(text_[result.position], at_);
      if (end == std::string_view::npos) reject_at(text_, result.position, "a quote is not closed");
      result.form = ValueSyntax::Form::kQuoted;
      result.text = text_.substr(at_, end - at_);
      at_ = end + 1;
    } else {
      result.text = bare_text();
    }
    return result;
  }

  /// Items with commas between them, and perhaps one after the last.
  template <typename ParseItem>
  void items(char closer, const ParseItem& parse_item) {
    while (!take(closer)) {
      if (at_ == text_.size()) fail(fmt::format("expected '{}'", closer));
      parse_item();
      if (take(closer)) return;
      if (!take(',')) fail(fmt::format("expected ',' or '{}'", closer));
    }
  }

  /// Brackets that match are part of it, as in "model (1).onnx".
  std::string_view bare_text() {
    const std::size_t start = at_;
    for (int open = 0; at_ < text_.size() && text_[at_] != ',' && text_[at_] != '|'; ++at_) {
      if (text_[at_] == '(' || text_[at_] == '[') ++open;
      if ((text_[at_] == ')' || text_[at_] == ']') && --open < 0) break;
    }
    if (at_ == start) fail("expected a value");
    const std::string_view text = text_.substr(start, at_ - start);
    return text.substr(0, text.find_last_not_of(kSpaces) + 1);
  }

  std::string name() {
    const auto in_name = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '_';
    };
    const std::size_t start = at_;
    while (at_ < text_.size() && in_name(text_[at_])) ++at_;
    return std::string(text_.substr(start, at_ - start));
  }

  bool take(char wanted) {
    if (skip_spaces() == text_.size() || text_[at_] != wanted) return false;
    ++at_;
    return true;
  }

  std::size_t skip_spaces() {
    at_ = std::min(text_.find_first_not_of(kSpaces, at_), text_.size());
    return at_;
  }

  [[noreturn]] void fail(std::string_view message) const { reject_at(text_, at_, message); }

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<StepSyntax> parse_chain(std::string_view chain) { return Parser(chain).chain(); }

void reject_at(std::string_view chain, std::size_t position, std::string_view message) {
  if (position >= chain.size()) reject("{}\n  at the end of the chain", message);
  constexpr std::size_t kExcerpt = 60;
  std::size_t end = std::min({position + kExcerpt, chain.find('\n', position), chain.size()});
  while (end < chain.size() && continues_character(chain[end])) ++end;
  const auto column = 1 + std::ranges::count_if(chain.substr(0, position), [](char byte) {
                        return !continues_character(byte);
                      });
  reject("{}\n  at column {} of the chain: {}{}", message, column,
         chain.substr(position, end - position), end < chain.size() ? "..." : "");
}

}  // namespace pixweld::cli
