// Tuning's options and reports.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"
#include "pixweld/tuning.hpp"

namespace pixweld::python {
namespace {

void bind_reports(nb::module_& module) {
  nb::class_<TuneCandidate>(module, "TuneCandidate",
                            "A template or schedule with its parameters, and how it did.")
      .def_ro("implementation", &TuneCandidate::implementation)
      .def_ro("parameters", &TuneCandidate::parameters)
      .def_ro("estimate", &TuneCandidate::estimate,
              "The cost model's cycles, or 0 where there is no model.")
      .def_ro("ms", &TuneCandidate::ms, "With the launches that it adds. 0 if it has an error.")
      .def_prop_ro(
          "error", [](const TuneCandidate& candidate) { return decode(candidate.error); },
          "Why it was dropped, or empty.");

  nb::class_<TuneKernel>(module, "TuneKernel", "The kernels of a call that solve one problem.")
      .def_ro("name", &TuneKernel::name)
      .def_prop_ro("ops", [](const TuneKernel& kernel) { return decode_all(kernel.ops); })
      .def_ro("problem", &TuneKernel::problem, "Its key in the table.")
      .def_ro("count", &TuneKernel::count, "How many there are. Times are for one.")
      .def_ro("default_ms", &TuneKernel::default_ms)
      .def_ro("tuned_ms", &TuneKernel::tuned_ms)
      .def_ro("choice", &TuneKernel::choice, "What runs from now on.")
      .def_ro("tuned", &TuneKernel::tuned, "Whether that comes from the table.")
      .def_ro("candidates", &TuneKernel::candidates, "The default, then all that were tried.");

  nb::class_<TuneReport>(module, "TuneReport", "What tuning found. Prints as a table.")
      .def_ro("device", &TuneReport::device)
      .def_prop_ro(
          "table", [](const TuneReport& report) { return decode(report.table); },
          "The file that has the results.")
      .def_ro("seconds", &TuneReport::seconds)
      .def_ro("candidates", &TuneReport::candidates, "How many this call tried.")
      .def_ro("default_ms", &TuneReport::default_ms, "All kernels' time on the device.")
      .def_ro("tuned_ms", &TuneReport::tuned_ms)
      .def_ro("complete", &TuneReport::complete, "Whether nothing promising is left to try.")
      .def_ro("kernels", &TuneReport::kernels)
      .def_prop_ro("notes", [](const TuneReport& report) { return decode_all(report.notes); })
      .def("__repr__", [](const TuneReport& report) { return decode(to_string(report)); });
}

}  // namespace

TuneOptions tune_options(double seconds, bool any_size, const nb::bytes& export_to,
                         nb::handle progress) {
  const auto tell = [progress](const TuneProgress& state) {
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return nb::cast<bool>(progress(nb::cast(state, nb::rv_policy::copy)));
  };
  return {
      .seconds = seconds, .any_size = any_size, .export_to = text_of(export_to), .progress = tell};
}

void bind_tuning(nb::module_& module) {
  nb::class_<TuneProgress>(module, "TuneProgress", "How far tuning has come.")
      .def_ro("seconds", &TuneProgress::seconds)
      .def_ro("candidates", &TuneProgress::candidates, "How many this call has tried.")
      .def_ro("default_ms", &TuneProgress::default_ms, "All kernels' time; 0 until it is known.")
      .def_ro("tuned_ms", &TuneProgress::tuned_ms, "The same with the winners so far.");
  bind_reports(module);
}

}  // namespace pixweld::python
