// Video files.
#include "pixweld/video.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "binding.hpp"

namespace pixweld::python {

void bind_video(nb::module_& module) {
  nb::enum_<YuvMatrix>(module, "YuvMatrix")
      .value("bt601", YuvMatrix::kBt601)
      .value("bt709", YuvMatrix::kBt709)
      .value("bt2020", YuvMatrix::kBt2020);
  nb::enum_<YuvRange>(module, "YuvRange")
      .value("limited", YuvRange::kLimited)
      .value("full", YuvRange::kFull);
  nb::class_<VideoFormat>(module, "VideoFormat")
      .def(nb::init<>())
      .def(nb::init<const VideoFormat&>())
      .def_rw("fps", &VideoFormat::fps)
      .def_rw("pixel_aspect", &VideoFormat::pixel_aspect)
      .def_rw("matrix", &VideoFormat::matrix)
      .def_rw("range", &VideoFormat::range);
  nb::class_<VideoInfo>(module, "VideoInfo")
      .def_ro("width", &VideoInfo::width)
      .def_ro("height", &VideoInfo::height)
      .def_ro("frame_count", &VideoInfo::frame_count)
      .def_ro("seconds", &VideoInfo::seconds)
      .def_ro("codec", &VideoInfo::codec)
      .def_ro("has_audio", &VideoInfo::has_audio)
      .def_ro("format", &VideoInfo::format);
  // Copies, since a reference would keep the frame's other parts alive.
  nb::class_<VideoFrame>(module, "VideoFrame")
      .def_ro("image", &VideoFrame::image, nb::rv_policy::copy)
      .def_ro("index", &VideoFrame::index)
      .def_ro("time", &VideoFrame::time);

  nb::class_<VideoReader>(module, "VideoReader")
      .def("info", &VideoReader::info, nb::rv_policy::copy)
      .def("next", &VideoReader::next, ReleaseGil())
      .def("warnings", [](const VideoReader& reader) { return decode_all(reader.warnings()); });
  module.def("read_video", [](const nb::bytes& path) {
    const std::string name = text_of(path);
    const WithoutGil unlocked;
    return read_video(name);
  });

  module.attr("DEFAULT_VIDEO_QUALITY") = WriteVideoOptions{}.quality;
  const auto open = [](VideoWriter* writer, const nb::bytes& path, const VideoFormat& format,
                       const std::string& codec, int quality, const std::string& device) {
    const std::string name = text_of(path);
    const WithoutGil unlocked;
    new (writer) VideoWriter(name, {format, codec, quality, device});
  };
  nb::class_<VideoWriter>(module, "VideoWriter")
      .def("__init__", open)
      .def("write", &VideoWriter::write, nb::arg("image"), nb::arg("time").none(), ReleaseGil())
      .def("close", &VideoWriter::close, ReleaseGil())
      .def("discard", &VideoWriter::discard, ReleaseGil());
}

}  // namespace pixweld::python
