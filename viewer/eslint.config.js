import typescript from "typescript-eslint";

export default typescript.config(typescript.configs.strictTypeChecked, {
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    // Kernel names and source text must stay text.
    "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "insertAdjacentHTML" }],
  },
});
