-- Argo CD health check for subgate.io/GatePolicy.
local status = obj.status or {}
if status.observedGeneration == obj.metadata.generation then
  for _, condition in ipairs(status.conditions or {}) do
    if condition.type == "Ready" then
      return {status = condition.status == "True" and "Healthy" or "Degraded", message = condition.message}
    end
  end
end
return {status = "Progressing", message = "the gate has not read this version yet"}
