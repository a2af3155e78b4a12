#include <fstream>
#include <iterator>

#include "api/support.hpp"

namespace pixweld::test {
namespace {

Model negation_from_memory() {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "model.onnx";
  write_model(path, "Neg");
  std::ifstream file(path, std::ios::binary);
  const std::string contents(std::istreambuf_iterator<char>(file), {});
  return Model(std::as_bytes(std::span(contents)), {.device = "host"});
}

TEST(Models, LoadFromMemoryAndRunByName) {
  const Model model = negation_from_memory();
  const std::map<std::string, Tensor> feeds{{model.inputs()[0].name, vector_of({1, 2, 3, 4})}};
  EXPECT_EQ(model.run({}, feeds)[0].values<float>(), (Floats{-1, -2, -3, -4}));
  EXPECT_THROW(static_cast<void>(model.run({"no such output"}, feeds)), InputError);
}

TEST(Models, MapGivesEachFileItsResultOrItsError) {
  const Pipeline negate(negation_from_memory(), {.device = "host"});
  const auto read = [](const std::string& path) { return vector_of(Floats(path.size(), 7)); };
  FileResults files = negate.map({"four", "three", "more"}, {.batch = 2, .read = read});
  std::vector<FileResult> all;
  while (std::optional<FileResult> file = files.next()) all.push_back(*file);
  ASSERT_EQ(all.size(), 3U);
  EXPECT_TRUE(all[1].error.starts_with("three: model: "));
  EXPECT_EQ(all[2].path, "more");
  EXPECT_EQ(all[2].results.at(0).values<float>(), Floats(4, -7));
}

}  // namespace
}  // namespace pixweld::test
