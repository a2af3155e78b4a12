// From FFmpeg's decoded frames, in their two hundred formats, to pictures.
#pragma once

#include "io/video/codecs.hpp"
#include "io/video/ffmpeg/library.hpp"

namespace pixweld::io {

/// The frame's matrix, range, primaries and transfer, as far as a YUV video can have them.
VideoFormat colors_of(const AVFrame& frame);

/// Sets the picture's `mirrored` and `degrees` from a display matrix of nine numbers.
void set_orientation(Picture& picture, const std::uint8_t* display_matrix);

class PictureMaker {
 public:
  /// The planes and their coding. Planar YUV is only copied; what from_yuv can't read becomes RGB.
  Picture operator()(const AVFrame& frame);

 private:
  Array converted(const AVFrame& frame);

  Owned<SwsContext> scaler_;
};

}  // namespace pixweld::io
