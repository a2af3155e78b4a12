// Runs a pipeline that was saved from Python or C++ on one image, and writes its result.
#include <iostream>
#include <pixweld/pixweld.hpp>

namespace pw = pixweld;

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: run_saved PIPELINE.onnx IMAGE RESULT.npy\n";
    return 2;
  }
  try {
    const pw::Pipeline pipeline = pw::load(argv[1]);
    pw::write_tensor(argv[3], pipeline(pw::read_image(argv[2])));
  } catch (const pw::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
