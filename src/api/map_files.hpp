#pragma once

#include "pixweld/file_results.hpp"

namespace pixweld::api {

/// Pipeline::map. `function` and `compile_options` are the pipeline's.
std::shared_ptr<Mapping> map_files(const Pipeline& pipeline, const Pipeline::Function& function,
                                   const CompileOptions& compile_options,
                                   std::vector<std::string> paths, const MapOptions& options);

}  // namespace pixweld::api
