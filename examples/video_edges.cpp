// Writes a video of another's edges, with the same times and colour format.
//
// Usage: video_edges INPUT OUTPUT.mp4
#include <deque>
#include <iostream>
#include <pixweld/pixweld.hpp>

namespace pw = pixweld;

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: video_edges INPUT OUTPUT.mp4\n";
    return 2;
  }
  try {
    pw::VideoReader video = pw::read_video(argv[1]);
    pw::VideoWriter writer(argv[2], {.format = video.info().format});
    // The kernel reads the decoder's planes: no RGB image is made.
    pw::Stream stream(pw::compile([](const pw::Tensor& frame) { return pw::edges(frame); }));

    std::deque<double> times;
    const auto write_oldest = [&] {
      writer.write(stream.pop().value().results[0], times.front());
      times.pop_front();
    };
    while (const std::optional<pw::VideoFrame> frame = video.next()) {
      if (stream.full()) write_oldest();
      stream.push(frame->image);
      times.push_back(frame->time);
    }
    while (!times.empty()) write_oldest();
    writer.close();
    for (const std::string& warning : video.warnings()) std::cerr << warning << '\n';
  } catch (const pw::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
