#include "pixweld/stream.hpp"

#include <cstdlib>
#include <cstring>

#include "api/support.hpp"
#include "pixweld/host_array.hpp"

namespace pixweld::test {
namespace {

class Streams : public OnEachDevice {};
INSTANTIATE_TEST_SUITE_P(Devices, Streams, each_device());

Pipeline scale() {
  return compile([](const std::vector<Tensor>& inputs) {
    return std::vector<Tensor>(1, inputs[0] * inputs[1]);
  });
}

TEST_P(Streams, GiveResultsInOrderWithTheirTags) {
  const Pipeline pipeline = scale();
  Stream stream(pipeline);
  int popped = 0;
  const auto check = [&](const StreamResult& result) {
    Floats values(2);
    std::memcpy(values.data(), host_bytes(result.results.at(0)).get(), 2 * sizeof(float));
    const auto factor = static_cast<float>(popped);
    EXPECT_EQ(values, (Floats{factor, 2 * factor}));
    EXPECT_EQ(result.index, popped);
    EXPECT_EQ(std::any_cast<int>(result.tag), 100 + popped++);
  };
  const Floats source{1, 2};
  for (int frame = 0; frame < 10; ++frame) {
    if (const auto result = stream.full() ? stream.pop() : std::nullopt) check(*result);
    const Tensor copy =
        pipeline.copy_of({.data = source.data(), .shape = {2}, .dtype = DType::kFloat32});
    stream.push({copy, static_cast<double>(frame)}, 100 + frame);
  }
  stream.close();
  while (const auto result = stream.pop()) check(*result);
  EXPECT_EQ(popped, 10);
}

TEST(Stream, AWaitCanBeInterrupted) {
  Stream stream(scale(), {.while_waiting = [] { throw std::out_of_range("enough"); }});
  EXPECT_THROW(stream.pop(), std::out_of_range);
  EXPECT_THROW(stream.push(Tensor()), InputError);
  stream.cancel();
  EXPECT_THROW(stream.pop(), Cancelled);
}

TEST_P(Streams, LetTheProcessExitWithWorkQueued) {
  use_fresh_processes();
  const auto leave = [] {
    Stream stream(scale(), {.depth = 4});
    for (int frame = 0; frame < 4; ++frame) stream.push({vector_of({1, 2}), 3.0});
    std::exit(stream.pop().has_value() ? 7 : 1);  // NOLINT(concurrency-mt-unsafe)
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace pixweld::test
