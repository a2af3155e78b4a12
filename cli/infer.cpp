// pixweld infer.
#include "commands.hpp"
#include "job.hpp"
#include "json.hpp"
#include "messages.hpp"
#include "outputs.hpp"
#include "pixweld/io.hpp"
#include "tensors.hpp"

namespace pixweld::cli {

int infer(const Request& request) {
  const std::string& path = request.operands.front();
  const Model model(path);
  const Job job = model_job(path, model, std::span(request.operands).subspan(1), request);
  const std::filesystem::path folder = request.output.value_or(".");
  const auto name_of = [](std::size_t output) { return fmt::format("output_{}.npy", output); };
  InputGuard guard;
  guard.protect(request.operands);
  for (std::size_t i = 0; i < model.outputs().size(); ++i) guard.check(folder / name_of(i));

  const std::vector<Tensor> results = job.pipeline(job.inputs);
  wait_for(results);
  FileGroup files(folder);
  for (std::size_t i = 0; i < results.size(); ++i) write_tensor(files.add(name_of(i)), results[i]);
  files.commit();

  Json outputs = Json::array();
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::string file = (folder / name_of(i)).string();
    const std::string& name = model.outputs()[i].name;
    const Tensor& result = results[i];
    outputs.push_back({{"name", name},
                       {"file", file},
                       {"dtype", dtype_name(result.dtype())},
                       {"shape", result.shape()}});
    if (!request.json) {
      fmt::print("{}: '{}' {}\n", file, name, type_text(result.dtype(), result.shape()));
    }
  }
  if (request.json) {
    print_json({{"device", job.pipeline.device()}, {"outputs", outputs}});
  } else {
    fmt::print("ran on {}\n", job.pipeline.device());
  }
  return kSuccess;
}

}  // namespace pixweld::cli
