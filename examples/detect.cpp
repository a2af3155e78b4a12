// Finds objects with a YOLOv8 export, prints them, and draws them.
//
// Usage: detect MODEL.onnx PHOTO OUTPUT
// The model comes from the ultralytics package: yolo export model=yolov8n.pt format=onnx
#include <iostream>
#include <pixweld/pixweld.hpp>

namespace pw = pixweld;

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: detect MODEL.onnx PHOTO OUTPUT\n";
    return 2;
  }
  try {
    const pw::Model model(argv[1]);
    const pw::Tensor photo = pw::read_image(argv[2]);
    const std::vector<pw::Detection> objects =
        pw::detect(photo, model, {.layout = pw::DetectionLayout::kYolov8, .min_score = 0.5})
            .objects();
    for (const pw::Detection& object : objects) {
      std::cout << object.label << ' ' << object.score << '\n';
    }
    pw::write_image(argv[3], pw::draw_detections(photo, objects));
  } catch (const pw::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
