// News of a large picture's tiles has a component of its own, so that it can never take the place
// of a later picture's result on its way to the viewer.
watch("value", () => props.value && dispatchEvent(new CustomEvent("uavdemo:tiles", { detail: JSON.parse(props.value) })));
