pixweld_layer(tune USES passes codegen runtime io)

find_package(nlohmann_json REQUIRED)
target_link_libraries(pixweld_tune PRIVATE nlohmann_json::nlohmann_json)
