#include "pixweld/registry.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "api/registry.hpp"
#include "base/check.hpp"
#include "base/lru_cache.hpp"
#include "base/text.hpp"
#include "graph/operator.hpp"
#include "onnx/model_operator.hpp"
#include "ops/registry.hpp"
#include "tasks/registry.hpp"

namespace pixweld {
namespace {

using Entries = std::map<std::string, const graph::Operator*, std::less<>>;

const Entries& entries() {
  static const Entries by_name = [] {
    Entries all;
    for (const auto& family : {ops::all_operators(), tasks::all_operators()}) {
      for (const graph::Operator* op : family) {
        expect(all.emplace(op->info.name, op).second, "each operator has a name of its own");
      }
    }
    return all;
  }();
  return by_name;
}

/// A chain names its model on every frame, so the last few stay open while their files don't
/// change.
Model open_model(const std::string& path) {
  static auto* const models = new LruCache<Model>(4);
  struct stat file {};
  // Opening it says what is wrong. A pipe's contents change while its status does not.
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return Model(path);
  Hasher hasher;
  hasher.add(path).add(file.st_dev).add(file.st_ino).add(file.st_size);
  hasher.add(file.st_mtim.tv_sec).add(file.st_mtim.tv_nsec);
  hasher.add(file.st_ctim.tv_sec).add(file.st_ctim.tv_nsec);
  const Hash key = hasher.finish();
  if (auto known = models->find(key)) return *known;
  return models->insert(key, Model(path));
}

}  // namespace

const graph::Operator* api::find_operator(std::string_view name) {
  const auto found = entries().find(name);
  return found == entries().end() ? nullptr : found->second;
}

const std::vector<OperatorInfo>& operators() {
  static const std::vector<OperatorInfo> list = [] {
    std::vector<OperatorInfo> all;
    for (const auto& [name, op] : entries()) all.push_back(op->info);
    return all;
  }();
  return list;
}

std::vector<Tensor> call(std::string_view name, std::vector<Argument> positional,
                         std::vector<std::pair<std::string, Argument>> named) {
  const graph::Operator* found = api::find_operator(name);
  if (found == nullptr) {
    refuse("there is no operator '{}'; `pixweld ops` lists them", printable(name));
  }
  const graph::Operator& op = *found;
  std::vector<Argument> arguments =
      graph::bind_arguments(op.info, std::move(positional), std::move(named));
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const auto* path = std::get_if<std::string>(&arguments[index]);
    if (path != nullptr && op.info.parameters[index].kind == ParameterKind::kModel) {
      arguments[index] = open_model(*path);
    }
  }
  if (&op == &onnx::model_operator()) {
    if (const auto* one = std::get_if<Tensor>(arguments.data())) arguments[0] = std::vector{*one};
    const auto* inputs = std::get_if<std::vector<Tensor>>(arguments.data());
    const auto* model = std::get_if<Model>(&arguments[1]);
    if (inputs != nullptr && model != nullptr) return (*model)(*inputs);
  }
  return graph::invoke(op, std::move(arguments));
}

}  // namespace pixweld
