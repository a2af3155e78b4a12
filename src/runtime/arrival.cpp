#include "runtime/arrival.hpp"

#include <utility>

#include "runtime/opencl_device.hpp"

namespace pixweld::runtime {

Arrival::Arrival(std::shared_ptr<const Storage> storage) : storage_(std::move(storage)) {
  const auto* data = dynamic_cast<const DeviceData*>(storage_.get());
  if (data == nullptr) return;
  // A simulator runs kernels on the thread that waits, and only one thread may do so at a time.
  if (dynamic_cast<const OpenClDevice&>(data->device()).description().checks_bounds) {
    storage_ = on_host(storage_);
  } else {
    fetch_ = data->fetch();
  }
}

Arrival::~Arrival() { fetch_.done.drain(); }

std::shared_ptr<const HostData> Arrival::wait() const {
  if (fetch_.data == nullptr) return on_host(storage_);
  fetch_.done.wait();
  storage_->wait();  // Reports the call's failure, and lets go of its inputs.
  return fetch_.data;
}

}  // namespace pixweld::runtime
