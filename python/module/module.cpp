// The module itself: exceptions, devices, counters and files.
#include <cxxabi.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <span>

#include "binding.hpp"
#include "pixweld/device.hpp"
#include "pixweld/errors.hpp"
#include "pixweld/io.hpp"
#include "pixweld/pipeline.hpp"
#include "pixweld/stream.hpp"

namespace pixweld::python {
namespace {

void raise_in_python(const char* type, const Error& error) {
  const nb::object exception = nb::module_::import_("pixweld._errors").attr(type);
  PyErr_SetObject(exception.ptr(), decode(error.what()).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise_in_python("InputError", error);
  } catch (const DeviceError& error) {
    raise_in_python("DeviceError", error);
  } catch (const Cancelled& error) {
    raise_in_python("Cancelled", error);
  } catch (const Error& error) {
    raise_in_python("InternalError", error);
  }
}

void bind_devices(nb::module_& module) {
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_ro("index", &DeviceInfo::index)
      .def_ro("name", &DeviceInfo::name)
      .def_ro("type", &DeviceInfo::type)
      .def_ro("platform", &DeviceInfo::platform)
      .def_ro("driver", &DeviceInfo::driver)
      .def_ro("compute_units", &DeviceInfo::compute_units)
      .def_ro("memory_bytes", &DeviceInfo::memory_bytes);
  module.def("devices", &devices, ReleaseGil());

  nb::class_<Stats>(module, "Stats")
      .def_ro("kernels_compiled", &Stats::kernels_compiled)
      .def_ro("launches", &Stats::launches)
      .def_ro("bytes_copied", &Stats::bytes_copied);
  module.def("stats", &stats);
}

void bind_files(nb::module_& module) {
  module.def("read_image", [](const nb::bytes& path) {
    const std::string name = text_of(path);
    const WithoutGil unlocked;
    return read_image(name);
  });
  module.def("decode_image", [](const nb::bytes& contents) {
    const std::span bytes(static_cast<const std::byte*>(contents.data()), contents.size());
    const WithoutGil unlocked;
    return read_image(bytes);
  });
  module.def("read_labels", [](const nb::bytes& path) {
    const std::string name = text_of(path);
    const WithoutGil unlocked;
    return read_labels(name);
  });
  module.attr("DEFAULT_QUALITY") = WriteImageOptions{}.quality;
  module.def("write_image", [](const nb::bytes& path, const Tensor& image, int quality) {
    const std::string name = text_of(path);
    const WithoutGil unlocked;
    write_image(name, image, {.quality = quality});
  });
}

}  // namespace

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(state_);
  } catch (const abi::__forced_unwind&) {
    // Python is exiting, and ends this daemon thread by unwinding it, which through a destructor
    // would abort the process. Python 3.14 parks such threads too.
    for (;;) pause();
  }
}

void check_signals() {
  static thread_local const bool is_main = gettid() == getpid();
  if (!is_main) return;
  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

nb::str decode(std::string_view text) {
  PyObject* result =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
  if (result == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(result);
}

std::vector<nb::str> decode_all(const std::vector<std::string>& texts) {
  std::vector<nb::str> result;
  result.reserve(texts.size());
  for (const std::string& text : texts) result.push_back(decode(text));
  return result;
}

std::vector<std::string> texts_of(const std::vector<nb::bytes>& list) {
  std::vector<std::string> result;
  result.reserve(list.size());
  for (const nb::bytes& bytes : list) result.push_back(text_of(bytes));
  return result;
}

}  // namespace pixweld::python

NB_MODULE(_core, module) {
  using namespace pixweld::python;
  // A program may exit with tensors alive.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("VERSION") = PIXWELD_VERSION;
  bind_tensors(module);
  bind_tuning(module);
  bind_pipelines(module);
  bind_operators(module);
  bind_detections(module);
  bind_kernels(module);
  bind_stencils(module);
  bind_streams(module);
  bind_profiles(module);
  bind_devices(module);
  bind_files(module);
  bind_video(module);
}
