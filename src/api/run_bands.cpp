// Moving each band's rows to the device, and its results into place.
#include <utility>

#include "api/band_layout.hpp"
#include "api/bands.hpp"
#include "runtime/plan_values.hpp"

namespace pixweld::api {

using passes::Cut;
using passes::Rows;
using runtime::at;

Rows Band::window_of(const Cut& cut) const {
  return cut.axis < 0 ? all_rows(cut) : windows[at(cut.window)];
}

void Band::set_parameters(std::vector<ir::Scalar>& parameters) const {
  std::size_t slot = parameters.size() - 2 * windows.size();
  for (const Rows& window : windows) {
    parameters[slot++] = ir::Scalar::of_integer(DType::kInt32, window.first);
    parameters[slot++] = ir::Scalar::of_integer(DType::kInt32, window.count());
  }
}

runtime::Storages Bands::run(const runtime::Executable& executable, const runtime::Storages& whole,
                             const std::vector<std::shared_ptr<const HostData>>& sources,
                             std::vector<ir::Scalar> parameters) const {
  std::vector<std::shared_ptr<HostData>> results;
  for (const Cut& output : outputs)
    results.push_back(HostData::allocate(byte_count(output.shape, output.dtype)));

  const auto start = [&](const Band& band) {
    runtime::Storages arguments = whole;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      arguments.push_back(part_of(sources[i], inputs[i].cut, band.window_of(inputs[i].cut)));
    band.set_parameters(parameters);
    return executable.run(arguments, parameters);
  };
  // The device works on the next band while the host puts one in place.
  runtime::Storages next = start(bands.front());
  for (std::size_t band = 0; band < bands.size(); ++band) {
    const runtime::Storages done =
        std::exchange(next, band + 1 < bands.size() ? start(bands[band + 1]) : runtime::Storages());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Cut& cut = outputs[i];
      BandLayout(cut).copy(bands[band].kept[i], runtime::on_host(done[i])->data(),
                           bands[band].window_of(cut), results[i]->data(), all_rows(cut));
    }
  }
  return {results.begin(), results.end()};
}

}  // namespace pixweld::api
