// What the parts of pixweld._core share. That module is the C++ API, nearly as it is; the package
// around it turns Python's many kinds of value into these few.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <vector>

namespace pixweld {
class Pipeline;
struct TuneOptions;
}  // namespace pixweld

namespace pixweld::python {

namespace nb = nanobind;

void bind_tensors(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_pipelines(nb::module_& module);
void bind_detections(nb::module_& module);
void bind_explanation(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_profiles(nb::module_& module);
void bind_stencils(nb::module_& module);
void bind_streams(nb::module_& module);
void bind_tuning(nb::module_& module);
void bind_video(nb::module_& module);

/// What is inside a _core.Pipeline. It and its copies are valid while that object lives.
const Pipeline& pipeline_of(nb::handle object);

/// Options that call `progress`, which must outlive them, and that let Ctrl-C through.
TuneOptions tune_options(double seconds, bool any_size, const nb::bytes& export_to,
                         nb::handle progress);

/// Lets Ctrl-C through a long wait, on the one thread that Python gives signals to.
void check_signals();

/// Lets other Python threads run. Every call that works, waits or takes a lock needs one: the
/// lock's holder may be tracing a Python function.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

using ReleaseGil = nb::call_guard<WithoutGil>;

template <typename Function>
auto without_gil(const Function& function) {
  const WithoutGil unlocked;
  return function();
}

/// File names, and names inside files, need not be UTF-8. Other bytes become surrogates, as in
/// os.fsdecode().
nb::str decode(std::string_view text);
std::vector<nb::str> decode_all(const std::vector<std::string>& texts);

inline std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
std::vector<std::string> texts_of(const std::vector<nb::bytes>& list);

}  // namespace pixweld::python
