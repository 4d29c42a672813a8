apiVersion: v1
kind: Secret
metadata: {name: model-key}
stringData: {key: not-a-real-key}
---
apiVersion: components.example.com/v1alpha1
kind: ExternalModel
metadata: {name: model}
spec:
  url: https://model.example.com
  auth: {apiKey: {name: model-key, key: key}}
---
apiVersion: components.example.com/v1alpha1
kind: Skill
metadata: {name: refunds}
spec:
  files: {skill.md: Ask for the order number first.}
---
apiVersion: components.example.com/v1alpha1
kind: Component
metadata: {name: gateway}
spec: {stack: shop, category: Gateway, url: "http://gateway:4000"}
---
apiVersion: components.example.com/v1alpha1
kind: Component
metadata: {name: support}
spec:
  stack: shop
  dependencies:
    - {kind: ExternalModel, name: model}
    - {kind: Skill, name: refunds}
