// Streams.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <tuple>

#include "binding.hpp"
#include "pixweld/stream.hpp"

namespace pixweld::python {
namespace {

/// A Python object that any thread may let go of.
using Tag = std::shared_ptr<PyObject>;
using Popped = std::tuple<std::int64_t, std::vector<Tensor>, nb::object>;

Tag tag_of(nb::object object) {
  return {object.release().ptr(), [](PyObject* held) {
            if (Py_IsInitialized() == 0) return;
            const nb::gil_scoped_acquire locked;
            Py_DECREF(held);
          }};
}

class PythonStream {
 public:
  PythonStream(const CompileOptions& options, std::int64_t depth, bool drops)
      : stream_(Pipeline([](const std::vector<Tensor>& inputs) { return inputs; }, options),
                {.depth = depth,
                 .drop = drops ? Drop::kOldest : Drop::kNone,
                 .while_waiting = check_signals}) {}
  PythonStream(const PythonStream&) = delete;
  PythonStream& operator=(const PythonStream&) = delete;
  /// A worker may be waiting for the GIL.
  ~PythonStream() {
    const WithoutGil unlocked;
    stream_.cancel();
  }

  /// `tag` must keep `pipeline` alive.
  std::int64_t push(nb::handle pipeline, std::vector<Tensor> inputs, nb::object tag) {
    const Pipeline& called = pipeline_of(pipeline);
    const Tag held = tag_of(std::move(tag));
    const WithoutGil unlocked;
    return detail::push_for(stream_, called, std::move(inputs), held);
  }

  std::optional<Popped> pop(std::optional<double> timeout) {
    std::optional<StreamResult> popped;
    {
      const WithoutGil unlocked;
      popped = timeout ? stream_.pop(std::chrono::duration<double>(*timeout)) : stream_.pop();
    }
    if (!popped) return std::nullopt;
    return Popped(popped->index, std::move(popped->results),
                  nb::borrow(std::any_cast<const Tag&>(popped->tag).get()));
  }

  [[nodiscard]] Stream& stream() { return stream_; }

 private:
  Stream stream_;
};

}  // namespace

void bind_streams(nb::module_& module) {
  nb::class_<PythonStream>(module, "Stream")
      .def(nb::init<const CompileOptions&, std::int64_t, bool>())
      .def("push", &PythonStream::push)
      .def("pop", &PythonStream::pop, nb::arg("timeout").none())
      .def("close", [](PythonStream& self) { self.stream().close(); })
      .def(
          "cancel", [](PythonStream& self) { self.stream().cancel(); }, ReleaseGil())
      .def("pending", [](PythonStream& self) { return self.stream().pending(); })
      .def("dropped", [](PythonStream& self) { return self.stream().dropped(); });
}

}  // namespace pixweld::python
