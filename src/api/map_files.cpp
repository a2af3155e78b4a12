// A function over many files. Its graph is divided at its first model: what comes before and after
// runs for each file, with the plans that all sizes share, and the model runs on a batch.
#include "api/map_files.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "api/evaluate.hpp"
#include "api/read_ahead.hpp"
#include "api/tracing.hpp"
#include "base/check.hpp"
#include "base/types.hpp"
#include "onnx/batching.hpp"
#include "pixweld/io.hpp"

namespace pixweld {
namespace api {
namespace {

using Tensors = std::vector<Tensor>;

constexpr std::int64_t kLargestBatch = 65536;
// A batch of images at their own sizes may be too large to hold, and then ends early.
constexpr std::size_t kMostHeldBytes = std::size_t{1} << 30;

struct Divided {
  graph::ModelCall call;
  Trace before;
  Trace after;
  /// If not, the part after the model needs at most the file's size.
  bool after_reads_file = false;
};

/// A file on its way. Unless it has its results or an error, it waits for the model.
struct Item {
  FileResult file;
  std::shared_ptr<const Divided> divided{};
  Tensor source{};
  Tensors model_inputs{};
};

bool is_one_item(const graph::TensorType& type) {
  return !type.shape.empty() && type.shape[0] == 1;
}

bool takes_batches(const graph::ModelCall& call) {
  const auto is_open = [](const ModelPort& port) {
    return port.shape.empty() || port.shape[0] < 0;
  };
  return !call.inputs.empty() && std::ranges::all_of(call.model.inputs(), is_open) &&
         std::ranges::all_of(call.inputs, is_one_item) &&
         std::ranges::all_of(call.results, is_one_item) &&
         !onnx::mixes_batch(call.model, call.inputs);
}

Shape with_batch(Shape shape, std::size_t batch) {
  shape[0] = static_cast<std::int64_t>(batch);
  return shape;
}

/// One of the model's inputs for all items, padded with copies of the last.
Tensor stacked(const std::vector<Item*>& items, std::size_t input, std::size_t batch) {
  const Tensor& first = items.front()->model_inputs[input];
  const Shape shape = with_batch(first.shape(), batch);
  const std::size_t row = byte_count(first.shape(), first.dtype());
  const auto data = HostData::allocate(byte_count(shape, first.dtype()));
  for (std::size_t i = 0; i < batch; ++i) {
    std::byte* place = data->data() + i * row;
    if (i < items.size()) {
      items[i]->model_inputs[input].read({place, row});
    } else {
      std::copy_n(place - row, row, place);
    }
  }
  return graph::stored_tensor(first.dtype(), shape, data);
}

/// Makes an InputError the file's own.
template <typename Work>
void for_file(FileResult& file, const Work& work) {
  try {
    work();
  } catch (const InputError& error) {
    file.error = fmt::format("{}: {}", file.path, error.what());
  }
}

}  // namespace

class Mapping {
 public:
  Mapping(Pipeline pipeline, Pipeline::Function function, const CompileOptions& compile_options,
          std::vector<std::string> paths, const MapOptions& options)
      : pipeline_(std::move(pipeline)),
        function_(std::move(function)),
        where_(compile_options),
        paths_(std::move(paths)),
        batch_(std::min(static_cast<std::size_t>(options.batch), std::bit_ceil(paths_.size()))),
        files_(
            paths_,
            options.read ? options.read : [](const std::string& path) { return read_image(path); },
            batch_) {}

  std::optional<FileResult> next() {
    const std::lock_guard lock(mutex_);
    try {
      if (items_.empty()) process_batch();
    } catch (...) {
      items_.clear();
      taken_ = paths_.size();
      throw;
    }
    if (items_.empty()) return std::nullopt;
    FileResult file = std::move(items_.front().file);
    items_.pop_front();
    return file;
  }

 private:
  void process_batch() {
    std::map<Hash, std::vector<Item*>> groups;
    std::size_t waiting = 0;
    std::size_t bytes = 0;
    while (taken_ < paths_.size() && waiting < batch_ && bytes < kMostHeldBytes) {
      Item& item = items_.emplace_back(Item{.file = {.path = paths_[taken_++]}});
      start(item);
      for (const Tensors* held : {&item.model_inputs, &item.file.results}) {
        for (const Tensor& tensor : *held) bytes += byte_count(tensor.shape(), tensor.dtype());
      }
      if (item.model_inputs.empty()) {
        if (waiting == 0) return;
        continue;
      }
      if (item.divided->after_reads_file) bytes += byte_count(item.file.shape, item.file.dtype);
      ++waiting;
      const Hash model = detail::Access::state(item.divided->call.model).identity;
      groups[Hasher().add(model).add(hash_types(item.model_inputs)).finish()].push_back(&item);
    }
    for (const auto& [key, group] : groups) {
      // Padding is for the last batch. It would multiply the work for a size that few files have.
      const bool is_last = taken_ == paths_.size() && groups.size() == 1;
      const bool worth_it = 2 * group.size() > batch_ || (is_last && batched_.contains(key));
      if (worth_it && run_batch(key, group)) continue;
      for (Item* item : group) {
        for_file(item->file, [&] { finish(*item, network(*item)(item->model_inputs)); });
      }
    }
  }

  void start(Item& item) {
    FileResult& file = item.file;
    Tensor source;
    try {
      source = files_.take();
    } catch (const InputError& error) {
      file.error = error.what();  // Readers name the file.
      return;
    }
    file.dtype = source.dtype();
    file.shape = source.shape();
    for_file(file, [&] {
      item.divided = batch_ > 1 ? divide(source) : nullptr;
      if (item.divided == nullptr) {
        file.results = pipeline_(Tensors{source});
        return;
      }
      evaluate({source}, {}, where_.device);
      item.model_inputs = item.divided->before.run({source});
      item.source =
          item.divided->after_reads_file ? source : graph::placeholder(graph::type_of(source));
    });
  }

  /// Null where the function has no model that takes batches.
  std::shared_ptr<const Divided> divide(const Tensor& source) {
    const Hash key = hash_types({source});
    if (auto known = divisions_.find(key)) return *known;
    Traced traced;
    try {
      traced = trace_whole(function_, {source});
    } catch (const InputError&) {
      // An ordinary call either reports this, or cuts a model whose shapes depend on data.
      return divisions_.insert(key, nullptr);
    }
    std::optional<graph::ModelCall> call = graph::first_model_call(traced.graph);
    if (!call || !takes_batches(*call)) return divisions_.insert(key, nullptr);

    const auto compiled = [&](graph::Part part) {
      traced.graph.part = part;
      return find_compilation(traced.graph, where_);
    };
    Divided divided{.call = *call,
                    .before = {compiled(graph::Part::kBeforeModel), call->inputs},
                    .after = {compiled(graph::Part::kAfterModel), traced.results}};
    const auto is_file = [](const ir::Buffer& buffer) {
      return buffer.role == ir::BufferRole::kInput && buffer.position == 0;
    };
    divided.after_reads_file =
        where_.team != nullptr || divided.after.compilation->bands() != nullptr ||
        std::ranges::any_of(divided.after.compilation->plan()->buffers, is_file);
    return divisions_.insert(key, std::make_shared<const Divided>(std::move(divided)));
  }

  const Pipeline& network(const Item& item) {
    const Model& model = item.divided->call.model;
    return networks_.try_emplace(detail::Access::state(model).identity, model, where_.options)
        .first->second;
  }

  /// False if the model turns out not to take this batch: many declare an open size that their
  /// nodes then fix.
  bool run_batch(const Hash& key, const std::vector<Item*>& items) {
    const auto [works, is_new] = batched_.try_emplace(key, false);
    if (!is_new && !works->second) return false;
    const graph::ModelCall& call = items.front()->divided->call;
    Tensors outputs;
    try {
      Tensors inputs;
      for (std::size_t i = 0; i < call.inputs.size(); ++i)
        inputs.push_back(stacked(items, i, batch_));
      outputs = network(*items.front())(inputs);
    } catch (const InputError&) {
      return false;
    }
    works->second = std::ranges::equal(outputs, call.results,
                                       [&](const Tensor& output, const graph::TensorType& one) {
                                         return output.shape() == with_batch(one.shape, batch_);
                                       });
    if (!works->second) return false;

    std::vector<Tensors> rows(items.size());
    for (std::size_t output = 0; output < outputs.size(); ++output) {
      const auto all = runtime::on_host(storage_of(outputs[output]));
      const graph::TensorType& type = call.results[output];
      const std::size_t row = byte_count(type.shape, type.dtype);
      for (std::size_t i = 0; i < items.size(); ++i) {
        rows[i].push_back(graph::stored_tensor(type.dtype, type.shape,
                                               HostData::copy_of(all->data() + i * row, row)));
      }
    }
    for (std::size_t i = 0; i < items.size(); ++i)
      for_file(items[i]->file, [&] { finish(*items[i], rows[i]); });
    return true;
  }

  static void finish(Item& item, Tensors values) {
    values.insert(values.begin(), std::exchange(item.source, {}));
    item.model_inputs.clear();
    item.file.results = item.divided->after.run(values);
  }

  Pipeline pipeline_;
  Pipeline::Function function_;
  Destination where_;
  std::vector<std::string> paths_;
  std::size_t batch_;
  ReadAhead files_;

  std::mutex mutex_;
  std::size_t taken_ = 0;
  std::deque<Item> items_;
  /// By the type of a file's tensor.
  LruCache<std::shared_ptr<const Divided>> divisions_{256};
  std::map<Hash, Pipeline> networks_;
  /// Whether a batch worked, for each model and types of its inputs that one was tried for.
  std::map<Hash, bool> batched_;
};

std::shared_ptr<Mapping> map_files(const Pipeline& pipeline, const Pipeline::Function& function,
                                   const CompileOptions& compile_options,
                                   std::vector<std::string> paths, const MapOptions& options) {
  if (options.batch < 1 || options.batch > kLargestBatch)
    refuse("map: batch must be from 1 to {}, got {}", kLargestBatch, options.batch);
  if (TraceScope::active()) refuse("map: files cannot be read while a compiled function is traced");
  return std::make_shared<Mapping>(pipeline, function, compile_options, std::move(paths), options);
}

}  // namespace api

std::optional<FileResult> FileResults::next() {
  return mapping_ != nullptr ? mapping_->next() : std::nullopt;
}

}  // namespace pixweld
