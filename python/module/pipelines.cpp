// Compiling and evaluating.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "binding.hpp"
#include "buffer.hpp"
#include "pixweld/errors.hpp"
#include "pixweld/file_results.hpp"
#include "pixweld/pipeline.hpp"
#include "pixweld/saving.hpp"
#include "pixweld/tuning.hpp"

namespace pixweld::python {
namespace {

using Tensors = std::vector<Tensor>;

template <typename Subject>
TuneReport tune_subject(const Subject& subject, const Tensors& inputs, double seconds,
                        bool any_size, const nb::bytes& export_to, const nb::callable& progress) {
  const TuneOptions options = tune_options(seconds, any_size, export_to, progress);
  const WithoutGil unlocked;
  return tune(subject, inputs, options);
}

/// A pipeline that traces a Python function. The function is held here, not inside the pipeline,
/// so that Python's collector sees it: it often refers back to whatever owns the pipeline.
class PythonPipeline {
 public:
  PythonPipeline(nb::callable function, const CompileOptions& options)
      : function_(std::move(function)),
        pipeline_(make_pipeline(options, false)),
        for_files_(make_pipeline(options, true)) {}
  PythonPipeline(const PythonPipeline&) = delete;
  PythonPipeline& operator=(const PythonPipeline&) = delete;

  [[nodiscard]] Tensors call(const Tensors& inputs) const { return pipeline_(inputs); }
  [[nodiscard]] Explanation explain(const Tensors& inputs, const ExplainOptions& options) const {
    return pipeline_.explain(inputs, options);
  }
  [[nodiscard]] const Pipeline& pipeline() const { return pipeline_; }
  [[nodiscard]] FileResults map(const std::vector<nb::bytes>& paths, std::int64_t batch) const {
    std::vector<std::string> names = texts_of(paths);
    const WithoutGil unlocked;
    return for_files_.map(std::move(names), {.batch = batch});
  }
  void save(const nb::bytes& path, const Tensors& inputs, const std::vector<nb::bytes>& input_names,
            const std::vector<nb::bytes>& output_names,
            const std::vector<std::pair<std::string, nb::bytes>>& metadata) const {
    SaveOptions options{.input_names = texts_of(input_names),
                        .output_names = texts_of(output_names)};
    for (const auto& [key, value] : metadata) options.metadata[key] = text_of(value);
    const std::string file = text_of(path);
    const WithoutGil unlocked;
    for_files_.save(file, inputs, options);
  }
  [[nodiscard]] std::string device() const { return pipeline_.device(); }
  [[nodiscard]] std::vector<DeviceShare> shares() const { return pipeline_.shares(); }
  [[nodiscard]] Tensor upload(const Tensor& tensor) const { return pipeline_.upload(tensor); }
  [[nodiscard]] Tensor copy_of(nb::handle array, std::string_view dtype) const {
    const Buffer buffer(array, PyBUF_STRIDES);
    const WithoutGil unlocked;
    return pipeline_.copy_of(buffer.view(dtype));
  }

  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self)) Py_VISIT(nb::inst_ptr<PythonPipeline>(self)->function_.ptr());
    return 0;
  }

  static int clear(PyObject* self) {
    if (nb::inst_ready(self)) nb::inst_ptr<PythonPipeline>(self)->function_.reset();
    return 0;
  }

 private:
  /// With `for_files`, an InputError that passes through the function loses its traceback, and is
  /// one that the library can report for a single file.
  [[nodiscard]] Pipeline make_pipeline(const CompileOptions& options, bool for_files) const {
    const auto trace = [this, for_files](const Tensors& inputs) {
      const nb::gil_scoped_acquire locked;
      try {
        return nb::cast<Tensors>(function_(nb::cast(inputs, nb::rv_policy::copy)));
      } catch (const nb::python_error& error) {
        if (!for_files || !error.matches(nb::module_::import_("pixweld").attr("InputError"))) throw;
        const nb::object text = nb::str(error.value()).attr("encode")("utf-8", "surrogateescape");
        throw InputError(text_of(nb::borrow<nb::bytes>(text)));
      }
    };
    const WithoutGil unlocked;
    return Pipeline(trace, options);
  }

  nb::object function_;
  Pipeline pipeline_;
  Pipeline for_files_;
};

TuneReport tune_pipeline(const PythonPipeline& subject, const Tensors& inputs, double seconds,
                         bool any_size, const nb::bytes& export_to, const nb::callable& progress) {
  return tune_subject(subject.pipeline(), inputs, seconds, any_size, export_to, progress);
}

void bind_options(nb::module_& module) {
  nb::enum_<Precision>(module, "Precision")
      .value("fp32", Precision::kFp32)
      .value("fp16", Precision::kFp16);
  nb::class_<CompileOptions>(module, "CompileOptions")
      .def("__init__", [](CompileOptions* options, std::string device, Precision precision,
                          std::vector<std::string> disable, const nb::bytes& tuning_table,
                          bool shared_borders, const nb::bytes& limits) {
        new (options) CompileOptions{.device = std::move(device),
                                     .precision = precision,
                                     .disable = std::move(disable),
                                     .tuning_table = text_of(tuning_table),
                                     .shared_borders = shared_borders,
                                     .limits = text_of(limits)};
      });
}

void bind_file_results(nb::module_& module) {
  nb::class_<FileResult>(module, "FileResult")
      .def_prop_ro("dtype", [](const FileResult& file) { return dtype_name(file.dtype); })
      .def_ro("shape", &FileResult::shape)
      .def_prop_ro(
          "results", [](const FileResult& file) { return file.results; }, nb::rv_policy::move)
      .def_prop_ro("error", [](const FileResult& file) { return decode(file.error); });
  nb::class_<FileResults>(module, "FileResults").def("next", &FileResults::next, ReleaseGil());
}

}  // namespace

const Pipeline& pipeline_of(nb::handle object) {
  return nb::cast<const PythonPipeline&>(object).pipeline();
}

void bind_pipelines(nb::module_& module) {
  bind_options(module);
  bind_explanation(module);
  bind_file_results(module);
  const std::array<PyType_Slot, 3> slots{
      {{Py_tp_traverse, reinterpret_cast<void*>(&PythonPipeline::traverse)},
       {Py_tp_clear, reinterpret_cast<void*>(&PythonPipeline::clear)},
       {0, nullptr}}};
  nb::class_<PythonPipeline>(module, "Pipeline", nb::type_slots(slots.data()))
      .def(nb::init<nb::callable, const CompileOptions&>())
      .def("call", &PythonPipeline::call, ReleaseGil())
      .def("explain", &PythonPipeline::explain, ReleaseGil())
      .def("tune", &tune_pipeline)
      .def("map", &PythonPipeline::map, nb::keep_alive<0, 1>())
      .def("save", &PythonPipeline::save)
      .def("device", &PythonPipeline::device, ReleaseGil())
      .def("shares", &PythonPipeline::shares, ReleaseGil())
      .def("copy_of", &PythonPipeline::copy_of)
      .def("upload", &PythonPipeline::upload, ReleaseGil());
  nb::class_<DeviceShare>(module, "DeviceShare")
      .def_ro("device", &DeviceShare::device)
      .def_ro("share", &DeviceShare::share)
      .def_ro("ms", &DeviceShare::ms);
  module.def("tune_model", &tune_subject<Model>);
  module.def("eval", &eval, ReleaseGil());
}

}  // namespace pixweld::python
