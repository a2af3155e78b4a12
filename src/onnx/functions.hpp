// The functions that a model defines for itself.
#pragma once

#include <onnx_schema.pb.h>

namespace pixweld::onnx {

/// Replaces each call of one of the model's functions with that function's body, in subgraphs too.
/// Refuses functions that call themselves, or that expand beyond any real model's size.
void inline_functions(proto::ModelProto& model);

}  // namespace pixweld::onnx
