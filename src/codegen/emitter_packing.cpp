// For GPUs, whose arithmetic is scalar: neighbouring elements move as words of 32 to 128 bits.
// Devices are little-endian.
#include <algorithm>

#include "base/check.hpp"
#include "codegen/emitter.hpp"
#include "codegen/syntax.hpp"
#include "ir/linear.hpp"
#include "ir/rewrite.hpp"

namespace pixweld::codegen {
namespace {

using ir::Expr;

constexpr std::int64_t kWord = 4;

std::int64_t floor_to(std::int64_t value, std::int64_t unit) {
  return value - (value % unit + unit) % unit;
}

/// An element's place as an aligned base and a constant number of bytes.
struct Place {
  Expr base;
  std::int64_t byte = 0;
  /// Of the base, in bytes, up to 16.
  std::int64_t alignment = 1;
};

std::optional<Place> packable_place(const Expr& position, DType dtype,
                                    std::int64_t buffer_alignment) {
  const auto size = static_cast<std::int64_t>(dtype_size(dtype));
  if (dtype == DType::kBool || dtype == DType::kFloat16 || size > kWord) return std::nullopt;
  const auto [base, offset] = ir::split_offset(position);
  const std::int64_t alignment =
      std::min({4 * kWord, ir::known_alignment(base) * size, buffer_alignment});
  if (alignment < kWord) return std::nullopt;
  return Place{base, offset * size, alignment};
}

Expr key_of(int buffer, const Place& place) {
  return ir::load(buffer, DType::kUint32, {place.base});
}

std::string word_text(const std::vector<std::string>& parts, DType dtype) {
  if (parts.size() == 1) return fmt::format("as_uint({})", parts[0]);
  std::vector<std::string> shifted;
  for (const std::string& part : parts) {
    shifted.push_back(fmt::format("(uint)({}){} << {}", parts.size() == 2 ? "ushort" : "uchar",
                                  part, 8 * dtype_size(dtype) * shifted.size()));
  }
  return join(shifted, " | ");
}

}  // namespace

void Emitter::note_packable(const Expr& load) {
  if (const auto place =
          packable_place(load->operands[0], load->dtype, unit_.size_alignment(load->id))) {
    wanted_bytes_[key_of(load->id, *place)].insert(place->byte);
  }
}

std::optional<std::string> Emitter::packed_load(const Expr& expr) {
  const auto place = packable_place(expr->operands[0], expr->dtype, unit_.size_alignment(expr->id));
  if (!place) return std::nullopt;
  // The widest aligned chunk that is mostly wanted. It can't pass the buffer's end, which is as
  // aligned as it is.
  const std::set<std::int64_t>& wanted = wanted_bytes_[key_of(expr->id, *place)];
  const auto wanted_in = [&](std::int64_t start, std::int64_t bytes) {
    return std::distance(wanted.lower_bound(start), wanted.lower_bound(start + bytes));
  };
  std::int64_t bytes = place->alignment;
  for (; bytes > kWord; bytes /= 2) {
    std::int64_t words = 0;
    for (std::int64_t word = 0; word < bytes; word += kWord)
      words += wanted_in(floor_to(place->byte, bytes) + word, kWord) > 0 ? 1 : 0;
    if (2 * words * kWord > bytes) break;
  }
  const std::int64_t start = floor_to(place->byte, bytes);
  if (wanted_in(start, bytes) < 2) return std::nullopt;

  const auto size = static_cast<std::int64_t>(dtype_size(expr->dtype));
  const int words = static_cast<int>(bytes / kWord);
  const std::string chunk =
      load_once(words_at(expr->id, expr->dtype, place->base + start / size, words),
                place->base + start / size, expr->id);
  const std::int64_t within = place->byte - start;
  const std::string word = words == 1 ? chunk : lane_of(chunk, static_cast<int>(within / kWord));
  if (size == kWord) return fmt::format("as_{}({})", value_type(expr->dtype), word);
  return fmt::format("({})({} >> {})", value_type(expr->dtype), word, 8 * (within % kWord));
}

Span Emitter::words_at(int buffer, DType dtype, const Expr& position, int words) {
  Span result = span(buffer, dtype, position, words);
  result.buffer =
      fmt::format("(({} uint*)({} + ({})))", result.space, result.buffer, result.position);
  result.dtype = DType::kUint32;
  result.position = "0";
  result.aligned = true;
  result.reference.bytes = words * static_cast<int>(kWord);
  return result;
}

void Emitter::store_packed(int buffer, const std::vector<Store>& stores,
                           const std::vector<std::string>& values) {
  const DType dtype = stores[0].value->dtype;
  const auto size = static_cast<std::int64_t>(dtype_size(dtype));
  struct Row {
    Place place;
    std::map<std::int64_t, std::string> values;
  };
  std::vector<Row> rows;
  for (std::size_t i = 0; i < stores.size(); ++i) {
    const auto place = packable_place(stores[i].position, dtype, 4 * kWord);
    if (!place) {
      write(span(buffer, dtype, stores[i].position, 1), values[i]);
      continue;
    }
    auto row = std::ranges::find_if(
        rows, [&](const Row& known) { return known.place.base == place->base; });
    if (row == rows.end()) row = rows.insert(rows.end(), {*place, {}});
    row->values[place->byte] = values[i];
  }

  for (const Row& row : rows) {
    for (auto next = row.values.begin(); next != row.values.end();) {
      const std::int64_t start = next->first;
      std::int64_t bytes = row.place.alignment;
      while (bytes > size &&
             (start % bytes != 0 ||
              std::distance(next, row.values.lower_bound(start + bytes)) * size != bytes))
        bytes /= 2;
      const Expr position = row.place.base + start / size;
      if (bytes < kWord || bytes == size) {
        write(span(buffer, dtype, position, 1), (next++)->second);
        continue;
      }
      std::vector<std::string> words;
      for (std::int64_t word = 0; word < bytes; word += kWord) {
        std::vector<std::string> parts;
        for (std::int64_t part = 0; part < kWord; part += size) parts.push_back((next++)->second);
        words.push_back(word_text(parts, dtype));
      }
      const int count = static_cast<int>(words.size());
      write(words_at(buffer, dtype, position, count), vector_of(DType::kUint32, words));
    }
  }
}

}  // namespace pixweld::codegen
