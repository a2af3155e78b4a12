// The registry, and models.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"
#include "pixweld/registry.hpp"

namespace pixweld::python {
namespace {

/// Text comes as bytes, since it may be a file name.
Argument argument_from(nb::handle value) {
  if (nb::isinstance<nb::bytes>(value)) return text_of(nb::borrow<nb::bytes>(value));
  return nb::cast<Argument>(value, /*convert=*/false);
}

std::vector<Tensor> call_operator(std::string_view name, const nb::list& values) {
  std::vector<Argument> arguments;
  for (const nb::handle value : values) arguments.push_back(argument_from(value));
  const WithoutGil unlocked;
  return call(name, std::move(arguments));
}

void bind_registry(nb::module_& module) {
  nb::enum_<ParameterKind>(module, "ParameterKind")
      .value("BOOL", ParameterKind::kBool)
      .value("INTEGER", ParameterKind::kInteger)
      .value("REAL", ParameterKind::kReal)
      .value("TEXT", ParameterKind::kText)
      .value("INTEGERS", ParameterKind::kIntegers)
      .value("TENSOR", ParameterKind::kTensor)
      .value("TENSORS", ParameterKind::kTensors)
      .value("MODEL", ParameterKind::kModel)
      .value("REALS", ParameterKind::kReals)
      .value("MATRIX", ParameterKind::kMatrix);
  nb::class_<ParameterInfo>(module, "ParameterInfo")
      .def_ro("name", &ParameterInfo::name)
      .def_ro("kind", &ParameterInfo::kind)
      .def_ro("choices", &ParameterInfo::choices)
      .def_prop_ro("required", [](const ParameterInfo& info) { return !info.default_value; })
      .def_prop_ro("default", [](const ParameterInfo& info) {
        return nb::cast(info.default_value.value_or(Argument{}));
      });
  nb::class_<OperatorInfo>(module, "OperatorInfo")
      .def_ro("name", &OperatorInfo::name)
      .def_ro("version", &OperatorInfo::version)
      .def_ro("help", &OperatorInfo::help)
      .def_ro("parameters", &OperatorInfo::parameters)
      .def_ro("results", &OperatorInfo::results)
      .def_ro("counterpart", &OperatorInfo::counterpart)
      .def_ro("agreement", &OperatorInfo::agreement);
  module.def("operators", &operators);
  module.def("call", &call_operator);
}

void bind_model(nb::module_& module) {
  nb::class_<ModelPort>(module, "ModelPort")
      .def_prop_ro("name", [](const ModelPort& port) { return decode(port.name); })
      .def_prop_ro("dtype", [](const ModelPort& port) { return dtype_name(port.dtype); })
      .def_ro("shape", &ModelPort::shape)
      .def_prop_ro("axis_names", [](const ModelPort& port) { return decode_all(port.axis_names); });

  const auto open = [](Model* model, const nb::bytes& path, const CompileOptions& options) {
    const std::string name = text_of(path);
    const WithoutGil unlocked;
    new (model) Model(name, options);
  };
  const auto from_bytes = [](const nb::bytes& contents, const CompileOptions& options) {
    const std::span bytes(static_cast<const std::byte*>(contents.data()), contents.size());
    const WithoutGil unlocked;
    return Model(bytes, options);
  };
  const auto run = [](const Model& model, const std::vector<nb::bytes>& names,
                      const std::vector<std::pair<nb::bytes, Tensor>>& feeds) {
    const std::vector<std::string> wanted = texts_of(names);
    std::map<std::string, Tensor> given;
    for (const auto& [name, value] : feeds) given[text_of(name)] = value;
    const WithoutGil unlocked;
    return model.run(wanted, given);
  };
  const auto metadata = [](const Model& model) {
    std::vector<std::pair<nb::str, nb::str>> entries;
    for (const auto& [key, value] : model.metadata()) {
      entries.emplace_back(decode(key), decode(value));
    }
    return entries;
  };
  nb::class_<Model>(module, "Model")
      .def("__init__", open)
      .def_static("from_bytes", from_bytes)
      .def("run", run)
      .def_prop_ro("inputs", &Model::inputs)
      .def_prop_ro("optional_inputs", &Model::optional_inputs)
      .def_prop_ro("outputs", &Model::outputs)
      .def_prop_ro("metadata", metadata)
      .def(
          "call",
          [](const Model& model, const std::vector<Tensor>& inputs) { return model(inputs); },
          ReleaseGil());
}

}  // namespace

void bind_operators(nb::module_& module) {
  bind_model(module);
  bind_registry(module);
}

}  // namespace pixweld::python
