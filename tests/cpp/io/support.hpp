#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "io/array.hpp"
#include "opencl/checks.hpp"
#include "pixweld/errors.hpp"

namespace pixweld::io {

/// Whether `work` throws an InputError that says `words`.
inline testing::AssertionResult refuses(const std::function<void()>& work, std::string_view words) {
  return test::throws<InputError>(work, words);
}

template <typename T>
std::vector<T> values_of(const Array& array) {
  const auto* first = reinterpret_cast<const T*>(array.data->data());
  return {first, first + array.data->size() / sizeof(T)};
}

template <typename T>
Array array_of(DType dtype, const Shape& shape, const std::vector<T>& values) {
  return {dtype, shape, HostData::copy_of(values.data(), values.size() * sizeof(T))};
}

}  // namespace pixweld::io
