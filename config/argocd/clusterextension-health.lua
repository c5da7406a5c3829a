-- Argo CD health of a ClusterExtension: subgate's verdict, else OLM v1's own status, which says nothing of pods.
local annotations = obj.metadata.annotations or {}
local status = obj.status or {}
local verdict = annotations["subgate.io/verdict"]
local finding = annotations["subgate.io/message"] or "no message"
if annotations["subgate.io/findings"] then
  finding = finding .. " (" .. annotations["subgate.io/findings"] .. ")"
end

if verdict == "broken" then
  return {status = "Degraded", message = "subgate: " .. finding}
end
if verdict == "waiting" then
  return {status = "Progressing", message = "subgate: " .. finding}
end

local health, message = "Progressing", "Waiting for OLM v1 to install the operator"
for _, condition in ipairs(status.conditions or {}) do
  -- Progressing is true for a success too, so only its reason tells.
  if condition.type == "Progressing" and condition.observedGeneration == obj.metadata.generation then
    if condition.reason == "Succeeded" and status.install then
      health, message = "Healthy", status.install.bundle.name .. " is installed"
    elseif condition.reason == "Blocked" then
      health, message = "Degraded", condition.message
    else
      message = condition.message or message
    end
  end
end
if verdict == "advisory" or verdict == "unverified" then
  message = message .. "; subgate, " .. verdict .. ": " .. finding
end
return {status = health, message = message}
