#include <cstdio>

#include "api/support.hpp"

namespace pixweld::test {
namespace {

using Tensors = std::vector<Tensor>;

TEST(Saving, GoesThroughMemoryWithOtherSizesAndNumbers) {
  const Pipeline scaled([](const Tensors& inputs) { return Tensors{inputs[0] * inputs[1]}; },
                        {.device = "host"});
  const std::vector<std::byte> bytes = scaled.to_bytes({vector_of({1, 2}), 0.5});
  const Pipeline loaded = load(bytes, {.device = "host"});
  EXPECT_EQ(loaded(Tensors{vector_of({1, 2, 3}), 2.0})[0].values<float>(), (Floats{2, 4, 6}));
  EXPECT_EQ(loaded.to_bytes({vector_of({3, 4}), 0.25}), bytes);
  EXPECT_THROW(load(std::span(bytes).first(bytes.size() / 2)), InputError);
}

TEST(Saving, KeepsNamesAndMetadata) {
  const Pipeline negate = compile([](const Tensor& x) { return -x; });
  const SaveOptions options{
      .input_names = {"x"}, .output_names = {"y"}, .metadata = {{"author", "Ada"}}};
  const Model model(negate.to_bytes({vector_of({1})}, options), {.device = "host"});
  EXPECT_EQ(model.run({"y"}, {{"x", vector_of({1, 2})}})[0].values<float>(), (Floats{-1, -2}));
  EXPECT_EQ(model.metadata().at("author"), "Ada");
  for (const SaveOptions& wrong : {SaveOptions{.input_names = {"a", "b"}},
                                   SaveOptions{.input_names = {"a"}, .output_names = {"a"}}}) {
    EXPECT_THROW(static_cast<void>(negate.to_bytes({vector_of({1})}, wrong)), InputError);
  }
}

TEST(Saving, HoldsItsModel) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "model.onnx";
  write_model(path, "Neg");
  const Model model(path);
  compile([&](const Tensor& x) { return model(x + 1); }).save(path, {vector_of({0, 0, 0, 0})});
  const Pipeline loaded = load(path, {.device = "host"});
  EXPECT_EQ(std::remove(path.c_str()), 0);
  EXPECT_EQ(loaded(vector_of({1, 2, 3, 4})).values<float>(), (Floats{-2, -3, -4, -5}));
}

}  // namespace
}  // namespace pixweld::test
