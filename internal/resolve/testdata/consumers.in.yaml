- enforcers: {shop/default: {}}
  configMaps:
    shop/old:
      data:
        stays: &stays "{keySHA256: [aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa]}"
        revoked: &other "{keySHA256: [bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb]}"
  policies:
    shop/api: {integration: Check, targetRefs: [{name: api}], consumers: {key: {from: Header, name: K}, configMapRef: {name: old}}}
# Under a refused edit, the last good version follows its own ConfigMap,
- configMaps: {shop/old: {data: {stays: *stays, slip: "{}"}}}
  policies:
    shop/api: {integration: Check, targetRefs: [], consumers: {key: {from: Header, name: K}, configMapRef: {name: new}}}
# keeps its consumers while there is none,
- configMaps: {shop/old: null}
# and takes those of the one that the edit names, until its own is back.
- configMaps: {shop/new: {data: {newcomer: *other}}}
- configMaps: {shop/old: {data: {stays: *stays}}}
