#include "runtime/arrival.hpp"

#include <utility>

#include "runtime/opencl_device.hpp"

namespace pixweld::runtime {

Arrival::Arrival(std::shared_ptr<const Storage> storage) : storage_(std::move(storage)) {
  if (const auto* data = dynamic_cast<const DeviceData*>(storage_.get())) fetch_ = data->fetch();
}

Arrival::~Arrival() { fetch_.done.drain(); }

std::shared_ptr<const HostData> Arrival::wait() const {
  if (fetch_.data == nullptr) return on_host(storage_);
  fetch_.done.wait();
  storage_->wait();  // Reports the call's failure, and lets go of its inputs.
  return fetch_.data;
}

}  // namespace pixweld::runtime
