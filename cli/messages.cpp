#include "messages.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <numeric>

#include "progress.hpp"

namespace pixweld::cli {
namespace {

/// How many insertions, deletions and replacements lie between two words, whatever their case.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const std::size_t replaced = diagonal + (lower(letter) == lower(to[i]) ? 0 : 1);
      diagonal = std::exchange(row[i + 1], std::min({replaced, row[i] + 1, row[i + 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

void print_error(std::string_view message) noexcept {
  hide_progress();
  static_cast<void>(std::fflush(stdout));
  static_cast<void>(
      std::fprintf(stderr, "pixweld: %.*s\n", static_cast<int>(message.size()), message.data()));
}

std::string joined(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += (&item == items.data() ? "" : ", ") + item;
  return text;
}

std::string flag_for(std::string parameter) {
  std::ranges::replace(parameter, '_', '-');
  return "--" + parameter;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string type_text(DType dtype, const Shape& shape) {
  std::vector<std::string> sizes;
  for (const std::int64_t size : shape) sizes.push_back(std::to_string(size));
  return fmt::format("{} [{}]", dtype_name(dtype), joined(sizes));
}

std::string advice(std::string_view word, const std::vector<std::string>& known,
                   std::string_view otherwise) {
  const auto distance = [&](const std::string& name) { return edit_distance(word, name); };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest != known.end() && distance(*nearest) <= (word.size() + 3) / 4) {
    return fmt::format("did you mean '{}'?", *nearest);
  }
  return otherwise.empty() ? "use one of: " + joined(known) : std::string(otherwise);
}

}  // namespace pixweld::cli
