// Pieces of text for people.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pixweld/errors.hpp"
#include "pixweld/tensor.hpp"

namespace pixweld::cli {

/// Ends the command for a wrong call or bad input.
template <typename... Args>
[[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) {
  throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

/// Puts the input's name in front of an InputError.
template <typename Work>
auto about_input(const std::string& input, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    reject("{}: {}", input, error.what());
  }
}

/// One message on standard error.
void print_error(std::string_view message) noexcept;

std::string joined(const std::vector<std::string>& items);
/// The flag for a parameter, such as "--knee-low" for "knee_low".
std::string flag_for(std::string parameter);
/// Such as "1 file" or "2 files".
std::string counted(std::size_t count, std::string_view noun);
/// Such as "uint8 [300, 451, 3]".
std::string type_text(DType dtype, const Shape& shape);
/// What to do about a word that is not among the `known` ones: the nearest, or else `otherwise`,
/// which by default lists them.
std::string advice(std::string_view word, const std::vector<std::string>& known,
                   std::string_view otherwise = {});

}  // namespace pixweld::cli
