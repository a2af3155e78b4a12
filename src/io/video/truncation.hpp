#pragma once

#include <string>

namespace pixweld::io {

/// Whether an MP4, Matroska, AVI or MPEG-TS file ends inside a part whose length it states.
/// FFmpeg's readers mostly take such an end for the proper one.
bool is_cut_off(const std::string& path);

}  // namespace pixweld::io
